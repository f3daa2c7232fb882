#include "runtime/archive.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <descent/error.hpp>
#include <descent/fit.hpp>
#include <string>

namespace descent {
namespace detail {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(std::size_t) == 8);

constexpr std::uint64_t magic = 0x1a'74'6e'65'63'73'65'64;  // "descent", then 0x1a.
constexpr std::uint32_t format_version = 1;

std::uint64_t fnv1a(std::span<const std::byte> bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes)
    hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  return hash;
}

void require_intact(bool intact) {
  if (!intact) throw Error("the checkpoint is damaged: it was truncated or altered");
}

/// Calls visit(name, member, shapes_path) for each option, in the format's order.
template <class Visit>
void for_each_option(Visit visit) {
  visit("optimizer", &Options::optimizer, true);
  visit("loss", &Options::loss, true);
  visit("l1", &Options::l1, true);
  visit("l2", &Options::l2, true);
  visit("learning_rate", &Options::learning_rate, true);
  visit("schedule", &Options::schedule, true);
  visit("batch_size", &Options::batch_size, true);
  visit("sampling", &Options::sampling, true);
  visit("max_epochs", &Options::max_epochs, false);
  visit("tolerance", &Options::tolerance, false);
  visit("loss_change", &Options::loss_change, false);
  visit("patience", &Options::patience, false);
  visit("standardize", &Options::standardize, true);
  visit("intercept", &Options::intercept, true);
  visit("initial", &Options::initial, false);
  visit("seed", &Options::seed, true);
  visit("threads", &Options::threads, false);
  visit("record_every", &Options::record_every, false);
  visit("gram_shortcut", &Options::gram_shortcut, true);
}

}  // namespace

/// Carries options, whose shape, unlike the state's, is read from the checkpoint.
class Archive::OptionCoder {
 public:
  explicit OptionCoder(Archive& archive) : archive_(archive) {}

  void operator()(Options& options) {
    for_each_option([&](auto, auto member, bool) { (*this)(options.*member); });
  }

  void operator()(double& value) { value = archive_.exchange(value); }
  template <std::unsigned_integral Number>
  void operator()(Number& value) {
    value = archive_.exchange(value);
  }
  void operator()(bool& value) { value = choice(value ? 1 : 0, 2) != 0; }
  void operator()(Sampling& value) {
    value = static_cast<Sampling>(choice(static_cast<std::size_t>(value), 3));
  }

  template <class Value>
  void operator()(std::optional<Value>& value) {
    if (choice(value ? 1 : 0, 2) == 0) return;
    (*this)(value ? *value : value.emplace());
  }

  template <class Value>
  void operator()(std::vector<Value>& values) {
    const auto size = archive_.exchange<std::uint64_t>(values.size());
    require_intact(archive_.mode_ == Mode::write || size <= archive_.input_.size() / sizeof(Value));
    values.resize(size);
    for (Value& value : values) (*this)(value);
  }

  template <class... Values>
  void operator()(std::variant<Values...>& value) {
    const std::size_t index = choice(value.index(), sizeof...(Values));
    if (index != value.index()) value = std::array{std::variant<Values...>(Values{})...}[index];
    std::visit(*this, value);
  }

  template <class Tag>
  requires std::is_empty_v<Tag>
  void operator()(Tag& /*tag*/) {}
  void operator()(CustomSchedule& /*supplied_again*/) {}
  void operator()(Momentum& v) { all(v.beta, v.nesterov); }
  void operator()(AdaGrad& v) { all(v.epsilon, v.epsilon_root); }
  void operator()(RmsProp& v) { all(v.beta, v.epsilon, v.epsilon_root); }
  void operator()(Adam& v) { all(v.beta1, v.beta2, v.epsilon, v.epsilon_root, v.bias_correction); }
  void operator()(Huber& v) { all(v.delta); }
  void operator()(Piecewise& v) { all(v.boundaries, v.factors); }
  void operator()(Exponential& v) { all(v.decay); }
  void operator()(Polynomial& v) { all(v.alpha, v.beta); }
  void operator()(Cosine& v) { all(v.period, v.warmup, v.floor, v.restarts, v.growth); }
  void operator()(Plateau& v) { all(v.factor, v.patience, v.threshold); }
  void operator()(Parameters& v) { all(v.coefficients, v.intercept); }

 private:
  template <class... Values>
  void all(Values&... values) {
    ((*this)(values), ...);
  }

  std::size_t choice(std::size_t own, std::size_t count) {
    const std::size_t chosen = archive_.exchange(static_cast<std::uint8_t>(own));
    require_intact(chosen < count);
    return chosen;
  }

  Archive& archive_;
};

void Archive::copy(void* value, std::size_t size, bool assign) {
  if (size == 0) return;
  if (mode_ == Mode::write) {
    output_.resize(output_.size() + size);
    std::memcpy(&output_[output_.size() - size], value, size);
    return;
  }
  require_intact(size <= input_.size());
  if (assign) std::memcpy(value, input_.data(), size);
  input_ = input_.subspan(size);
}

void Archive::bounded(std::uint64_t& value, std::uint64_t limit) {
  const std::uint64_t saved = exchange(value);
  require_intact(saved < limit);
  if (mode_ == Mode::read) value = saved;
}

void Archive::require_same(bool same, std::string_view what) {
  if (!same) throw Error("the checkpoint is for other " + std::string(what));
}

std::vector<std::byte> Archive::save(Subject subject, std::size_t precision, const Options& options,
                                     Transfer transfer) {
  Archive archive(Mode::write);
  (void)archive.exchange(magic);
  (void)archive.exchange(format_version);
  (void)archive.exchange(subject);
  (void)archive.exchange(static_cast<std::uint8_t>(precision));
  Options copy = options;
  OptionCoder{archive}(copy);
  transfer(archive);
  (void)archive.exchange(fnv1a(archive.output_));
  return std::move(archive.output_);
}

/// Checks the envelope, and leaves the archive at the subject.
Archive Archive::open(std::span<const std::byte> bytes) {
  Archive archive(Mode::check, bytes);
  if (archive.exchange(magic) != magic) throw Error("these bytes are not a descent checkpoint");
  const std::uint32_t version = archive.exchange(format_version);
  if (version > format_version) {
    throw Error("the checkpoint has format version " + std::to_string(version) +
                ", newer than this library's " + std::to_string(format_version));
  }
  constexpr std::size_t seal = sizeof(std::uint64_t);
  require_intact(version == format_version && archive.input_.size() >= seal);
  const auto saved_hash = Archive(Mode::check, bytes.last(seal)).exchange<std::uint64_t>(0);
  require_intact(saved_hash == fnv1a(bytes.first(bytes.size() - seal)));
  archive.input_ = archive.input_.first(archive.input_.size() - seal);
  return archive;
}

Options Archive::saved_options(std::span<const std::byte> bytes) {
  Archive archive = open(bytes);
  (void)archive.exchange<std::uint16_t>(0);  // The subject and the precision.
  Options options;
  OptionCoder{archive}(options);
  return options;
}

void Archive::restore(std::span<const std::byte> bytes, Subject subject, std::size_t precision,
                      const Options& options, Transfer transfer) {
  Archive archive = open(bytes);
  require_same(archive.exchange(subject) == subject,
               "uses: a Trainer, an Online and a Stepper each need their own");
  require_same(archive.exchange<std::uint8_t>(0) == precision,
               "numbers: one is in float and the other in double");

  Options saved;
  OptionCoder{archive}(saved);
  for_each_option([&](const char* name, auto member, bool shapes_path) {
    const auto encoded = [](auto value) {
      Archive scratch(Mode::write);
      OptionCoder{scratch}(value);
      return std::move(scratch.output_);
    };
    require_same(!shapes_path || encoded(saved.*member) == encoded(options.*member),
                 "options: " + std::string(name) + " differs");
  });

  Archive reader(Mode::read, archive.input_);
  transfer(archive);
  require_intact(archive.input_.empty());
  transfer(reader);
}

}  // namespace detail

Options checkpoint_options(std::span<const std::byte> checkpoint) {
  return detail::Archive::saved_options(checkpoint);
}

}  // namespace descent
