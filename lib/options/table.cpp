#include "options/table.hpp"

#include <array>
#include <cmath>

#include "options/members.hpp"

namespace descent::detail {
namespace {

// clang-format off
constexpr auto option_rows = std::to_array<Option>({
    {.name = "loss", .member = member<&Options::loss>(), .topic = Topic::objective,
     .help = "What to minimise", .constant_prefix = "the loss's "},
    {.name = "l1", .member = member<&Options::l1>(), .topic = Topic::objective,
     .help = "L1 penalty on the coefficients", .range = not_negative},
    {.name = "l2", .member = member<&Options::l2>(), .topic = Topic::objective,
     .help = "L2 penalty on the coefficients", .range = not_negative},
    {.name = "penalty_factors", .member = member<&Options::penalty_factors>(), .topic = Topic::objective,
     .help = "What multiplies each feature's penalties", .range = not_negative},
    {.name = "penalty_units", .member = member<&Options::penalty_units>(), .topic = Topic::objective,
     .help = "Penalise coefficients as they are, or times their columns' deviations"},
    {.name = "lower", .member = member<&Options::lower>(), .topic = Topic::objective,
     .help = "The least that coefficients may be", .range = {.least = -HUGE_VAL, .words = "a number or minus infinity"}},
    {.name = "upper", .member = member<&Options::upper>(), .topic = Topic::objective,
     .help = "The most that coefficients may be", .range = {.most = HUGE_VAL, .words = "a number or infinity"}},
    {.name = "class_weights", .member = member<&Options::class_weights>(), .topic = Topic::objective,
     .help = "Weigh rows as they are, or so that every class counts the same"},
    {.name = "intercept", .member = member<&Options::intercept>(), .topic = Topic::objective,
     .help = "Fit an intercept"},

    {.name = "optimizer", .member = member<&Options::optimizer>(), .topic = Topic::method,
     .help = "The method"},
    {.name = "learning_rate", .member = member<&Options::learning_rate>(), .topic = Topic::method,
     .help = "The rate (derived from the data)", .range = not_negative},
    {.name = "schedule", .member = member<&Options::schedule>(), .topic = Topic::method,
     .help = "How the rate changes", .constant_prefix = schedule_prefix},
    {.name = "batch_size", .member = member<&Options::batch_size>(), .topic = Topic::method,
     .help = "Rows for each update (1 for sgd, else 32)", .range = at_least_one},
    {.name = "sampling", .member = member<&Options::sampling>(), .topic = Topic::method,
     .help = "How an epoch picks its rows"},
    {.name = "average", .member = member<&Options::average>(), .topic = Topic::method,
     .help = "Return a weighted mean of the rule's iterates"},
    {.name = "initial", .member = member<&Options::initial>(), .topic = Topic::method,
     .help = "Where to start", .may_change_on_resume = true, .constant_prefix = "initial."},
    {.name = "seed", .member = member<&Options::seed>(), .topic = Topic::method,
     .help = "For shuffles, splits and random starts"},
    {.name = "standardize", .member = member<&Options::standardize>(), .topic = Topic::method,
     .help = "Train on standardised columns"},
    {.name = "gram_shortcut", .member = member<&Options::gram_shortcut>(), .topic = Topic::method,
     .help = "Replace passes over the data by products with its Gram matrix"},

    {.name = "max_epochs", .member = member<&Options::max_epochs>(), .topic = Topic::stopping,
     .help = "At most this many epochs", .may_change_on_resume = true, .flag = "epochs"},
    {.name = "tolerance", .member = member<&Options::tolerance>(), .topic = Topic::stopping,
     .help = "Relative distance from the minimum (5e-4; rounding level for auto). 0 runs a rule's every epoch",
     .range = not_negative, .may_change_on_resume = true},
    {.name = "loss_change", .member = member<&Options::loss_change>(), .topic = Topic::stopping,
     .help = "Stop when an epoch changes the loss by less", .range = not_negative,
     .may_change_on_resume = true},
    {.name = "patience", .member = member<&Options::patience>(), .topic = Topic::stopping,
     .help = "Epochs to wait for a better validation loss", .range = at_least_one,
     .may_change_on_resume = true},

    {.name = "threads", .member = member<&Options::threads>(), .topic = Topic::machine,
     .help = "At most this many, or 0 for what the machine allows", .may_change_on_resume = true},
    {.name = "record_every", .member = member<&Options::record_every>(), .topic = Topic::output,
     .help = "Updates between records of the loss and coefficients, or 0 for none",
     .may_change_on_resume = true},

    {.name = "memory", .member = member<&Options::memory>(), .topic = Topic::stream,
     .help = "Rows over which an online learner forgets", .range = {.least = 2, .words = "at least 2"}},
});
// clang-format on

static_assert(has_members<Options, option_rows.size()>, "Each member of Options needs one row.");

}  // namespace

std::span<const Option> option_table() { return option_rows; }

void Choice::for_each_default(std::string_view name, VisitConstant visit) const {
  Options options;
  if (choose(options, name)) for_each_constant(options, visit);
}

void Option::for_each_value(Options& options, VisitConstant visit) const {
  if (choice() != nullptr) return choice()->for_each_constant(options, visit);
  visit({name, member.value(options), range, help});
}

void Option::for_each_value(const Options& options, VisitConstant visit) const {
  for_each_value(const_cast<Options&>(options), visit);
}

std::string Option::full_name(const NamedConstant& value) const {
  std::string full(name);
  if (choice() != nullptr) full.append(".").append(value.name);
  return full;
}

}  // namespace descent::detail
