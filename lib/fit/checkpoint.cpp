#include "fit/checkpoint.hpp"

#include <cstdint>
#include <descent/error.hpp>
#include <descent/fit.hpp>
#include <string>

#include "fit/checkpoint_options.hpp"
#include "fit/checkpoint_version1.hpp"

namespace descent {
namespace detail {
namespace {

constexpr std::uint64_t magic = 0x1a'74'6e'65'63'73'65'64;  // "descent", then 0x1a.
constexpr std::uint32_t format_version = 2;

std::uint64_t fnv1a(ByteSpan bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes)
    hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  return hash;
}

Fields fields_of(Subject subject) {
  Fields fields;
  fields.add_text("subject", subject.kind);
  fields.add_count("precision", subject.precision);
  return fields;
}

}  // namespace

std::vector<std::byte> seal_checkpoint(const Fields& fields) {
  std::vector<std::byte> bytes;
  bytes.reserve(sizeof magic + sizeof format_version + fields.bytes().size() +
                sizeof(std::uint64_t));
  append_bytes(bytes, &magic, sizeof magic);
  append_bytes(bytes, &format_version, sizeof format_version);
  append_bytes(bytes, fields.bytes().data(), fields.bytes().size());
  const std::uint64_t hash = fnv1a(bytes);
  append_bytes(bytes, &hash, sizeof hash);
  return bytes;
}

Fields open_checkpoint(ByteSpan checkpoint) {
  ByteReader reader(checkpoint);
  if (reader.number<std::uint64_t>() != magic)
    throw Error("these bytes are not a descent checkpoint");
  const auto version = reader.number<std::uint32_t>();
  if (version > format_version) {
    throw Error("the checkpoint has format version " + std::to_string(version) +
                ", newer than this library's " + std::to_string(format_version));
  }
  constexpr std::size_t hash_size = sizeof(std::uint64_t);
  require_intact(version != 0 && reader.rest().size() >= hash_size);
  const ByteSpan body = reader.take(reader.rest().size() - hash_size);
  require_intact(reader.number<std::uint64_t>() ==
                 fnv1a(checkpoint.first(checkpoint.size() - hash_size)));
  return version == 1 ? migrate_version1(body) : Fields(body);
}

std::vector<std::byte> save_checkpoint(Subject subject, const Options& options,
                                       Archive::Transfer transfer) {
  Fields fields = fields_of(subject);
  write_options(options, fields);
  Archive::write(fields, transfer);
  return seal_checkpoint(fields);
}

void restore_checkpoint(ByteSpan checkpoint, Subject subject, const Options& options,
                        Archive::Transfer transfer) {
  const Fields saved = open_checkpoint(checkpoint);
  const Fields own = fields_of(subject);
  Archive::require_same(saved.find("subject") == own.find("subject"),
                        "uses: a Trainer, an Online and a Stepper each need their own");
  Archive::require_same(saved.find("precision") == own.find("precision"),
                        "numbers: one is in float and the other in double");
  if (const auto name = first_conflict(read_options(saved), options)) {
    Archive::require_same(false, std::string("options: ").append(*name).append(" differs"));
  }
  Archive::read(saved, transfer);
}

}  // namespace detail

Options checkpoint_options(std::span<const std::byte> checkpoint) {
  return detail::read_options(detail::open_checkpoint(checkpoint));
}

}  // namespace descent
