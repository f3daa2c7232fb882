#include "flags/schedule_flag.hpp"

#include <cstdint>
#include <variant>

namespace descent::cli {
namespace {

// One "name=value" from the flag.
struct ScheduleConstant {
  FlagValue name;
  FlagValue value;

  using Field = std::variant<double*, bool*, unsigned long*, unsigned long long*>;

  void assign(std::initializer_list<std::pair<std::string_view, Field>> fields) const {
    std::visit([this](auto* field) { value.read(*field); }, name.choose(fields));
  }

  void operator()(Piecewise& schedule) const {
    schedule.boundaries.push_back(name.as<std::uint64_t>());
    schedule.factors.push_back(value.as<double>());
  }

  void operator()(Exponential& schedule) const { assign({{"decay", &schedule.decay}}); }

  void operator()(Polynomial& schedule) const {
    assign({{"alpha", &schedule.alpha}, {"beta", &schedule.beta}});
  }

  void operator()(Cosine& schedule) const {
    assign({{"period", &schedule.period},
            {"warmup", &schedule.warmup},
            {"floor", &schedule.floor},
            {"restarts", &schedule.restarts},
            {"growth", &schedule.growth}});
  }

  void operator()(Plateau& schedule) const {
    assign({{"factor", &schedule.factor},
            {"patience", &schedule.patience},
            {"threshold", &schedule.threshold}});
  }

  template <class Other>
  void operator()(Other& /*schedule*/) const {
    name.reject("left out, since this schedule has none");
  }
};

}  // namespace

Schedule parse_schedule(const FlagValue& value) {
  const FlagValue kind{value.flag, value.text.substr(0, value.text.find(':'))};
  auto schedule = kind.choose<Schedule>({{"constant", Constant{}},
                                         {"piecewise", Piecewise{}},
                                         {"exponential", Exponential{}},
                                         {"polynomial", Polynomial{}},
                                         {"cosine", Cosine{}},
                                         {"plateau", Plateau{}}});
  const std::string context = value.flag + ' ' + kind.text;
  const std::vector<std::string> constants =
      pieces(value.text.substr(std::min(value.text.size(), kind.text.size() + 1)), ',');
  if (constants.empty() && std::holds_alternative<Piecewise>(schedule)) {
    value.reject("followed by its steps, as in piecewise:1000=0.5,2000=0.1");
  }
  for (const std::string& constant : constants) {
    const auto halves = assignment(constant);
    std::visit(ScheduleConstant{{"a constant of " + context, halves.first},
                                {context + ':' + halves.first, halves.second}},
               schedule);
  }
  return schedule;
}

}  // namespace descent::cli
