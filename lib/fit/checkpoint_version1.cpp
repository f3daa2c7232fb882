#include "fit/checkpoint_version1.hpp"

#include <initializer_list>
#include <limits>
#include <string>

// Version 1 has no names: a value is known by its place. This file is the record of those places,
// so it does not follow Options or the solvers when they change.

#include "data/scaling.hpp"

namespace descent::detail {
namespace {

/// How a value is stored. A `real` is a float or a double, as the subject is. An array follows
/// its 8-byte length.
enum class Stored { flag, count, number, real, counts, numbers, reals };

struct StoredEntry {
  const char* name;
  Stored stored;
};

struct Alternative {
  const char* name;
  std::initializer_list<StoredEntry> constants{};
};

class Migration {
 public:
  explicit Migration(ByteSpan body) : input_(body) {}

  Fields run() && {
    const auto subject = input_.number<std::uint8_t>();
    precision_ = input_.number<std::uint8_t>();
    require_intact(subject >= 1 && subject <= 3 && (precision_ == 4 || precision_ == 8));
    output_.add_text("subject", subject == 1 ? "trainer" : subject == 2 ? "online" : "stepper");
    output_.add_count("precision", precision_);
    options();
    if (subject == 1) trainer();
    if (subject == 2) online();
    if (subject == 3) stepper();
    require_intact(input_.rest().empty());
    return std::move(output_);
  }

 private:
  using enum Stored;

  void options() {
    const std::size_t optimizer =
        choice("options.optimizer",
               {{"auto"},
                {"sgd"},
                {"momentum", {{"beta", number}, {"nesterov", flag}}},
                {"adagrad", {{"epsilon", number}, {"epsilon_root", number}}},
                {"rmsprop", {{"beta", number}, {"epsilon", number}, {"epsilon_root", number}}},
                {"adam",
                 {{"beta1", number},
                  {"beta2", number},
                  {"epsilon", number},
                  {"epsilon_root", number},
                  {"bias_correction", flag}}}});
    choice("options.loss",
           {{"squared"}, {"huber", {{"delta", number}}}, {"logistic"}, {"poisson"}});
    copy("options.", {{"l1", number}, {"l2", number}});

    rate_given_ = is_set();
    if (rate_given_) copy("options.", {{"learning_rate", number}});
    const bool scheduled = is_set();
    if (scheduled) {
      choice("options.schedule",
             {{"constant"},
              {"piecewise", {{"boundaries", counts}, {"factors", numbers}}},
              {"exponential", {{"decay", number}}},
              {"polynomial", {{"alpha", number}, {"beta", number}}},
              {"cosine",
               {{"period", count},
                {"warmup", count},
                {"floor", number},
                {"restarts", flag},
                {"growth", count}}},
              {"plateau", {{"factor", number}, {"patience", count}, {"threshold", number}}},
              {"custom"}});
    }
    const bool batched =
        is_set() && copy_count("options.batch_size") != std::numeric_limits<std::uint64_t>::max();
    by_rule_ = optimizer != 0 || rate_given_ || scheduled || batched;

    choice("options.sampling", {{"shuffle"}, {"replacement"}, {"sequential"}});
    copy("options.", {{"max_epochs", count}});
    if (is_set()) copy("options.", {{"tolerance", number}});
    copy(
        "options.",
        {{"loss_change", number}, {"patience", count}, {"standardize", flag}, {"intercept", flag}});
    choice(
        "options.initial",
        {{"zero"}, {"random"}, {"parameters", {{"coefficients", numbers}, {"intercept", number}}}});
    copy("options.",
         {{"seed", count}, {"threads", count}, {"record_every", count}, {"gram_shortcut", flag}});
  }

  void trainer() {
    fingerprint();
    const bool ordered = is_set();
    output_.add_count("ordered", ordered ? 1 : 0);
    copy("", {{"epochs", count}});
    if (by_rule_ || ordered) {
      copy("plateau.", {{"factor", number}, {"best", number}, {"epochs", count}, {"stale", count}});
      update_loop();
      copy("shortcut.", {{"anchor", numbers}, {"gradient", numbers}, {"loss", number}});
      if (!rate_given_) skip({number, number, reals, number, number});  // The tuner.
    } else {
      copy("", {{"theta", numbers}});
    }
    copy("watch.", {{"ordinary", number}, {"previous", number}, {"rises", count}});
    copy("validation.", {{"best_theta", numbers}, {"best_loss", number}, {"stale", count}});
  }

  void fingerprint() {
    copy_count("data.rows");
    const std::uint64_t columns = copy_count("data.columns");
    std::vector<std::byte> centres;
    std::vector<std::byte> deviations;
    for (std::uint64_t j = 0; j < columns + 2; ++j) {  // The ones and the target come last.
      append_bytes(centres, input_.take(8).data(), 8);
      append_bytes(deviations, input_.take(8).data(), 8);
    }
    output_.add("data.centres", FieldType::float64, centres);
    output_.add("data.deviations", FieldType::float64, deviations);
    copy_count("data.hash");
  }

  void online() {
    const std::uint64_t columns = copy_count("columns");
    copy_count("rows");
    skip({count, real, real});  // The bounds on a derived rate's steps.
    copy("scaling.", {{"centres", reals}, {"factors", reals}, {"target_centre", real}});
    update_loop();
    if (!rate_given_) unscale_model(columns);
    copy("scale.", {{"windows", count},
                    {"remembered_rows", number},
                    {"pivots", reals},
                    {"sums", reals},
                    {"squares", reals},
                    {"means", numbers},
                    {"deviations", numbers},
                    {"long_means", numbers},
                    {"long_variances", numbers},
                    {"filled", count}});
  }

  /// With no rate given, only the model goes on, in the user's units.
  void unscale_model(std::uint64_t columns) {
    Coordinates scaled;
    scaled.centres = copied("scaling.centres");
    scaled.factors = copied("scaling.factors");
    scaled.target_centre = copied("scaling.target_centre").front();
    const std::vector<double> theta = copied("theta");
    require_intact(!theta.empty() && theta.size() - 1 == columns &&
                   scaled.centres.size() == theta.size() && scaled.factors.size() == theta.size());
    std::vector<double> model(theta.size());
    change_coordinates(scaled, theta, UserUnits{}, model);
    const auto add = [&](std::string_view name, std::span<const double> values) {
      output_.add(name, FieldType::float64, std::as_bytes(values));
    };
    add("model.coefficients", std::span(model).first(columns));
    add("model.intercept", std::span(model).last(1));
    add("model.means", std::span(scaled.centres).first(columns));
  }

  [[nodiscard]] std::vector<double> copied(std::string_view name) const {
    std::vector<double> values;
    for (ByteReader reader(output_.find(name).value_or(Field{}).value); !reader.rest().empty();)
      values.push_back(precision_ == 4 ? reader.number<float>() : reader.number<double>());
    return values;
  }

  void stepper() {
    copy("", {{"count", count}, {"weight_decay", number}});
    rule();
  }

  void update_loop() {
    copy("", {{"theta", reals}, {"batch.gradient", reals}, {"rate", number}});
    skip({real});  // The limit on slopes.
    copy_count("batch.rows");
    rule();
  }

  void rule() {
    copy("rule.", {{"first_moment", reals},
                   {"second_moment", reals},
                   {"updates", count},
                   {"first_power", number},
                   {"second_power", number}});
    skip({real, real});  // The epsilons, which only the tuner moved from the options'.
  }

  bool is_set() {
    const auto byte = input_.number<std::uint8_t>();
    require_intact(byte <= 1);
    return byte == 1;
  }

  std::size_t choice(std::string_view name, std::initializer_list<Alternative> alternatives) {
    const std::size_t index = input_.number<std::uint8_t>();
    require_intact(index < alternatives.size());
    const Alternative& chosen = alternatives.begin()[index];
    output_.add_text(name, chosen.name);
    copy(std::string(name).append("."), chosen.constants);
    return index;
  }

  std::uint64_t copy_count(std::string_view name) {
    const auto value = input_.number<std::uint64_t>();
    output_.add_count(name, value);
    return value;
  }

  void copy(std::string_view prefix, std::initializer_list<StoredEntry> entries) {
    for (const StoredEntry& entry : entries) {
      const std::string name = std::string(prefix).append(entry.name);
      if (entry.stored == flag) {
        output_.add_count(name, is_set() ? 1 : 0);
      } else {
        output_.add(name, type_of(entry.stored), take(entry.stored));
      }
    }
  }

  void skip(std::initializer_list<Stored> values) {
    for (const Stored stored : values) take(stored);
  }

  ByteSpan take(Stored stored) {
    const bool is_array = stored == counts || stored == numbers || stored == reals;
    const std::uint64_t length = is_array ? input_.number<std::uint64_t>() : 1;
    return input_.take(length, type_of(stored) == FieldType::float32 ? 4 : 8);
  }

  [[nodiscard]] FieldType type_of(Stored stored) const {
    if (stored == count || stored == counts) return FieldType::uint64;
    return (stored == real || stored == reals) && precision_ == 4 ? FieldType::float32
                                                                  : FieldType::float64;
  }

  ByteReader input_;
  Fields output_;
  std::size_t precision_ = 0;
  bool rate_given_ = false;
  bool by_rule_ = false;  ///< Whether the options alone made a Trainer run a rule.
};

}  // namespace

Fields migrate_version1(ByteSpan body) { return Migration(body).run(); }

}  // namespace descent::detail
