#include "solvers/stochastic/schedule_traits.hpp"

#include "runtime/overloaded.hpp"
#include "runtime/require.hpp"

namespace descent::detail {

std::string_view name_of(const Schedule& schedule) {
  return match(
      schedule, [](const Constant&) { return "constant"; },
      [](const Piecewise&) { return "piecewise"; },
      [](const Exponential&) { return "exponential"; },
      [](const Polynomial&) { return "polynomial"; }, [](const Cosine&) { return "cosine"; },
      [](const Plateau&) { return "plateau"; }, [](const CustomSchedule&) { return "custom"; });
}

void for_each_constant(Schedule& schedule, VisitConstant visit) {
  match(
      schedule, [](Constant&) {},
      [&](Piecewise& pieces) {
        visit({"boundaries", &pieces.boundaries, any_number,
               "The updates at which the rate changes"});
        visit({"factors", &pieces.factors, not_negative, "The share of the rate from each on"});
      },
      [&](Exponential& exponential) {
        visit({"decay", &exponential.decay, not_negative, "Decay for each update"});
      },
      [&](Polynomial& polynomial) {
        visit({"alpha", &polynomial.alpha, not_negative, "The power of the decay"});
        visit({"beta", &polynomial.beta, not_negative, "What an update adds to its base"});
      },
      [&](Cosine& cosine) {
        visit({"period", &cosine.period, at_least_one, "Updates in a cycle"});
        visit({"warmup", &cosine.warmup, any_number, "Updates in the warm-up"});
        visit({"floor", &cosine.floor, fraction, "The share of the rate left at a cycle's end"});
        visit({"restarts", &cosine.restarts, any_number, "Start again after each cycle"});
        visit({"growth", &cosine.growth, at_least_one, "What a restart multiplies the period by"});
      },
      [&](Plateau& plateau) {
        visit({"factor", &plateau.factor, fraction, "What a plateau multiplies the rate by"});
        visit({"patience", &plateau.patience, any_number, "Epochs to wait for a better loss"});
        visit({"threshold", &plateau.threshold, fraction, "The fall that counts as better"});
      },
      [](CustomSchedule&) {});
}

void validate_structure(const Schedule& schedule) {
  if (const auto* pieces = std::get_if<Piecewise>(&schedule)) {
    const auto& boundaries = pieces->boundaries;
    require_size("the schedule's list of factors", pieces->factors.size(), boundaries.size());
    for (std::size_t i = 1; i < boundaries.size(); ++i) {
      require(boundaries[i] > boundaries[i - 1], "a boundary of the schedule",
              static_cast<double>(boundaries[i]), "above the one before it");
    }
  }
  if (const auto* custom = std::get_if<CustomSchedule>(&schedule); custom != nullptr && !*custom) {
    throw Error("the custom schedule is empty; it must be a function");
  }
}

void validate_schedule(const Schedule& schedule) {
  // The visit only reads, and a copy could allocate.
  for_each_constant(const_cast<Schedule&>(schedule),
                    [](const NamedConstant& constant) { constant.check(schedule_prefix); });
  validate_structure(schedule);
}

}  // namespace descent::detail
