#include "io/source.hpp"

#include <algorithm>
#include <array>
#include <descent/error.hpp>

#include "io/libsvm/libsvm.hpp"
#include "io/strings.hpp"
#include "io/text/lines.hpp"
#include "io/text/tokenizer.hpp"

namespace descent::io {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  std::string_view verdict;
};

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view wide_text = "UTF-16 or UTF-32 text; save it as UTF-8";

constexpr std::array<Signature, 14> signatures{{
    {"\xff\xfe", wide_text},
    {"\xfe\xff", wide_text},
    {"\0\0\xfe\xff"sv, wide_text},
    {"\x1f\x8b", "compressed with gzip; decompress it first"},
    {"BZh91AY", "compressed with bzip2; decompress it first"},
    {"\3757zXZ", "compressed with xz; decompress it first"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first"},
    {"7z\xbc\xaf", "a compressed 7z archive; extract it first"},
    {"PK\3\4", "a workbook (.xlsx, .ods) or a compressed zip archive (.npz); save it as CSV"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook (.xls); save it as CSV"},
    {"PAR1\x15", "a Parquet file; save it as CSV or .npy"},
    {"\x89HDF", "an HDF5 file; save it as CSV or .npy"},
    {"%PDF-", "a PDF document, not a table"},
    {"<?xml", "an XML document or workbook; save it as CSV"},
}};

void require_text(const File& file) {
  const std::string head = file.read(0, 512);
  for (const Signature& signature : signatures) {
    if (head.starts_with(signature.start)) {
      throw Error(file.name() + " is " + std::string(signature.verdict));
    }
  }
  if (static_cast<std::size_t>(std::ranges::count(head, '\0')) * 4 > head.size()) {
    throw Error(file.name() + " is binary, or " + std::string(wide_text));
  }
}

void require_valid(const Format& format) {
  if (format.decimal && format.decimal != '.' && format.decimal != ',') {
    throw Error("--decimal is " + quote({&*format.decimal, 1}) + "; it must be a point or a comma");
  }
  if (!format.delimiter) return;
  const char delimiter = *format.delimiter;
  if (is_line_end(delimiter) || is_digit(delimiter) || (delimiter & 0x80) != 0 ||
      ((delimiter | 0x20) >= 'a' && (delimiter | 0x20) <= 'z') || "\"+-."sv.contains(delimiter)) {
    throw Error("--delimiter is " + quote({&delimiter, 1}) +
                "; it must be an ASCII character that is no letter, quote, line end or part of a "
                "number");
  }
}

}  // namespace

std::unique_ptr<Source> Source::open(const std::filesystem::path& path, const Format& format,
                                     const Schema* expected) {
  require_valid(format);
  File file = File::open(path);
  if (is_npy(file)) {
    if (format.skip.value_or(0) > 0 || format.header == true) {
      throw Error(file.name() + " is a .npy file, which has no lines for --skip or --header");
    }
    return open_npy(std::move(file));
  }
  require_text(file);
  const std::size_t skip = format.skip.value_or(0);
  const Position start = skip_lines(file, file.read(0, 3) == byte_order_mark ? 3 : 0, skip);
  const bool wants_pairs = expected != nullptr && expected->indices;
  if (!format.delimiter && format.header != true && (wants_pairs || is_libsvm(file, start))) {
    return open_libsvm(std::move(file), start, skip);
  }
  return open_text(std::move(file), start, format, expected);
}

}  // namespace descent::io
