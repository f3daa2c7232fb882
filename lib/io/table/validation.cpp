#include <algorithm>
#include <cmath>
#include <optional>

#include "io/strings.hpp"
#include "io/table/validation.hpp"
#include "runtime/require.hpp"

namespace descent::io {
namespace {

// Why a cell of a numeric column cannot be used; nothing if it can.
std::optional<std::string> objection(const Findings& findings, std::size_t k, const TypeCount& seen,
                                     const Format& format) {
  const ColumnProfile& column = findings.profile.columns[k];
  const Field& field = findings.plan.fields[k];
  const std::string drop = field.role == Role::feature ? ", or --drop the column" : "";
  const char* const ambiguous =
      "may have a decimal mark or a thousands separator; give --decimal . or --decimal ,";
  switch (seen.type) {
    case CellType::infinite:
      return "is infinite; correct or empty the cell";
    case CellType::not_positive:
      return "is not above 0, as an exposure must be; correct or empty the cell";
    case CellType::needs_either:
      return ambiguous;
    case CellType::doubtful:  // A lone 2.875 among 2,62 and 3,15 is no thousand.
      if (format.decimal || !column.fractional || column.count(CellType::grouped) > 0) break;
      return ambiguous;
    case CellType::foreign:
      if (seen.example.ends_with(')') || seen.example.ends_with('-')) {
        return "is not a plain number; write negative numbers with a leading minus sign" + drop;
      }
      return std::string("does not fit the table's decimal ") +
             (findings.plan.mark == ',' ? "comma" : "point") +
             "; use one mark throughout, give --decimal" + drop;
    case CellType::text:
      if (seen.example == findings.header.names[field.position]) {
        return "repeats the header; remove the line";
      }
      return "is not a number; correct the cell, remove the line if it holds units or totals "
             "(--skip passes over lines on top)" +
             drop;
    default:
      break;
  }
  return std::nullopt;
}

void check_many_classes(const Findings& findings, std::size_t k) {
  constexpr std::size_t few = 16;  // More, at under two rows each, are measurements or names.
  const ColumnProfile& column = findings.profile.columns[k];
  const std::vector<std::string> labels = findings.plan.fields[k].spellings();
  const std::string subject = "the target " + findings.name(k) + " has ";
  if (column.many_levels || (labels.size() > few && 2 * labels.size() > findings.profile.usable)) {
    throw Error(
        subject +
        (column.many_levels
             ? "over " + std::to_string(max_classes) + " labels, or a very long one"
             : counted(labels.size(), "label") + " in " + counted(findings.profile.usable, "row")) +
        ", which cannot be classes; choose another with --target, or another --loss");
  }
  // Text that is only in unused rows must not decide how numbers are sorted and compared.
  const auto is_number = [](const std::string& label) {
    return read_cell(label, '.').type == CellType::number;
  };
  if (const TypeCount* text = column.find(CellType::text);
      text != nullptr && std::ranges::all_of(labels, is_number)) {
    throw RowError{text->first, quote(text->example) + " in column " + findings.name(k) +
                                    " is not a number, as the labels of the used rows are"};
  }
  if (labels.size() < 2) {
    throw Error(subject + "only " + quote(labels.front()) +
                "; a classifier needs two labels or more");
  }
}

void check_two_classes(const Findings& findings, std::size_t k) {
  const Field& field = findings.plan.fields[k];
  const ColumnProfile& column = findings.profile.columns[k];
  const std::vector<Level>& levels = column.levels;
  const std::string subject = "the target " + findings.name(k);
  const std::string& positive = findings.plan.positive;
  if (field.is_proportion() && column.low >= 0 && column.high <= 1) {
    if (positive.empty()) return;
    throw Error("--positive: " + subject + " holds proportions, not two labels");
  }
  const std::string rule = subject + " must have two values for this loss" +
                           (field.is_proportion() ? ", or be proportions from 0 to 1" : "") +
                           ", but has ";
  const std::string advice = "; for more classes, give --loss softmax";
  const bool fractional = field.is_proportion() && (column.low != std::trunc(column.low) ||
                                                    column.high != std::trunc(column.high));
  if (column.many_levels || fractional) {
    throw Error(rule + (column.many_levels ? "many" : std::to_string(levels.size())) +
                (field.is_proportion() ? ", from " + detail::to_text(column.low) + " to " +
                                             detail::to_text(column.high)
                                       : "") +
                advice + (findings.header.pairs ? "" : ", or choose another with --target"));
  }
  if (levels.size() > 2) {
    const Level& rarest = *std::ranges::min_element(levels, {}, &Level::count);
    throw RowError{rarest.first, rule + std::to_string(levels.size()) + ", of which " +
                                     quote(rarest.value) + " is the rarest" + advice};
  }
  if (levels.size() == 1 && levels[0].value != "0" && levels[0].value != "1") {
    throw Error(rule + "only " + quote(levels[0].value));
  }
  if (!positive.empty() && !field.has_label(1, positive)) {
    const std::vector<std::string> labels = field.spellings();
    throw Error("--positive is " + quote(positive) + ", but the labels of " + subject + " are " +
                quote(labels.front()) + " and " + quote(labels.back()));
  }
}

// Faults of a whole column, which would make a message about one of its cells misleading.
void check_kind(const Findings& findings, std::size_t k, bool requested) {
  const Field& field = findings.plan.fields[k];
  const ColumnProfile& column = findings.profile.columns[k];
  const std::size_t filled = findings.profile.rows - column.missing;
  if (field.role == Role::feature && !requested && !field.categorical) return;
  if (filled == 0) throw Error("column " + findings.name(k) + " has no values");
  const TypeCount* text = column.find(CellType::text);
  if (!field.used) {
    throw Error("column " + findings.name(k) + " is text: " + too_many_values(column));
  }
  if (field.role == Role::target && text != nullptr && 2 * text->count > filled) {
    throw Error("the target " + findings.name(k) + " is text, such as " + quote(text->example) +
                "; choose another with --target, or give --loss logistic for two classes "
                "or --loss softmax for more");
  }
}

void check_subtotals(const Findings& findings, std::size_t k) {
  if (const TypeCount* seen = findings.profile.columns[k].find(CellType::subtotal)) {
    throw RowError{
        seen->first,
        quote(seen->example) + " in column " + findings.name(k) +
            " marks a row of totals; remove such rows, or --drop the column to keep them"};
  }
}

[[noreturn]] void refuse_featureless(const Findings& findings, const ReadOptions& options) {
  if (findings.header.pairs) throw Error("there are labels, but no index:value pairs");
  if (findings.header.names.size() == 1) {
    throw Error("the table has only one column; give --delimiter if it should have more");
  }
  std::string message = "no column is left to be a feature";
  for (const Notice& notice : table_notices(findings, options)) {
    if (!notice.column.empty() && message.size() < 400) message += "; " + notice.text;
  }
  throw Error(message);
}

void check_precision(const Findings& findings, std::size_t k) {
  const ColumnProfile& column = findings.profile.columns[k];
  const double spread = column.high - column.low;
  const Role role = findings.plan.fields[k].role;
  const bool too_large = std::isinf(column.rounding);
  const bool blurred = (role == Role::feature || role == Role::target) && spread > 0 &&
                       column.rounding > spread / 100;
  if (!too_large && !blurred) return;
  throw Error("column " + findings.name(k) + " runs from " + detail::to_text(column.low) + " to " +
              detail::to_text(column.high) +
              (too_large ? ", which is too large for --float32"
                         : ", a variation that --float32 would round away") +
              "; use double precision, or shift or scale the column");
}

}  // namespace

std::string Findings::name(std::size_t k) const {
  const std::size_t position = plan.fields[k].position;
  return header.named ? quote(header.names[position]) : std::to_string(position + 1);
}

void check_cells(const Findings& findings, const Format& format) {
  std::optional<RowError> first;
  for (std::size_t k = 0; k < findings.plan.fields.size(); ++k) {
    if (findings.plan.fields[k].text) continue;
    for (const TypeCount& seen : findings.profile.columns[k].type_counts) {
      if (first && first->location <= seen.first) continue;
      if (const auto why = objection(findings, k, seen, format)) {
        first = {seen.first, quote(seen.example) + " in column " + findings.name(k) + ' ' + *why};
      }
    }
  }
  if (first) throw RowError(*first);
}

void check_totals(const Plan& plan, const Profile& profile) {
  if (profile.last_values.empty() || profile.rows < 3) return;
  const double tolerance = profile.last_says_total ? 2e-3 : 1e-6;
  std::size_t numeric = 0;
  std::size_t sums = 0;
  std::size_t means = 0;
  for (std::size_t k = 0; k < plan.fields.size(); ++k) {
    if (plan.fields[k].text || !plan.fields[k].used) continue;
    ++numeric;
    const ColumnProfile& column = profile.columns[k];
    const double last = profile.last_values[k];
    const auto is_share = [&](std::size_t parts) {
      const double share = (column.sum - last) / static_cast<double>(parts);
      return std::abs(last - share) < tolerance * std::abs(last);
    };
    if (last != 1 && is_share(1)) {  // Two ones in a column of zeros are no total.
      ++sums;
    } else if (is_share(profile.rows - column.missing - 1)) {
      ++means;
    }
  }
  // Without a label, it takes more than a few rows could show by chance.
  const bool labelled =
      (sums > 0 && 2 * sums >= numeric) || (numeric > 1 && sums + means == numeric);
  if (profile.last_says_total ? labelled : profile.rows > 6 && sums >= 2 && 2 * sums > numeric) {
    throw RowError{profile.last,
                   "this row holds the totals or means of the rows above it; remove it"};
  }
}

std::string blame_missing(const Findings& findings) {
  std::multimap<std::size_t, std::size_t, std::greater<>> worst;
  for (std::size_t k = 0; k < findings.plan.fields.size(); ++k) {
    const std::size_t missing = findings.profile.columns[k].missing;
    if (findings.plan.fields[k].used && missing > 0) worst.emplace(missing, k);
  }
  std::string text;
  std::size_t shown = 0;
  for (const auto& [missing, k] : worst) {
    if (shown == 5) return text + " and " + std::to_string(worst.size() - shown) + " more";
    text +=
        (shown++ == 0 ? "column " : ", ") + findings.name(k) + " (" + std::to_string(missing) + ')';
  }
  return text;
}

void check_table(const Findings& findings, const ReadOptions& options) {
  const Plan& plan = findings.plan;
  const Profile& profile = findings.profile;
  if (profile.rows == 0) throw Error("the table has no rows");
  for (std::size_t k = 0; k < plan.fields.size(); ++k) {
    check_kind(findings, k, !options.features.empty());
  }
  check_cells(findings, options.format);
  check_totals(plan, profile);

  if (profile.usable == 0 || (2 * profile.usable < profile.rows && !options.drop_missing)) {
    throw Error(std::to_string(profile.rows - profile.usable) + " of " +
                counted(profile.rows, "row") + " have a missing value, in " +
                blame_missing(findings) + "; --drop such columns" +
                (profile.usable == 0 ? ", as --drop-missing would leave no rows"
                                     : ", or give --drop-missing to fit the other rows"));
  }
  for (std::size_t k = 0; k < plan.fields.size(); ++k) {
    const Field& field = plan.fields[k];
    if (field.role == Role::feature) check_subtotals(findings, k);
    if (field.role == Role::classes) {
      (field.labels == Labels::many ? check_many_classes : check_two_classes)(findings, k);
    } else if (plan.single_precision && field.used && !field.text) {
      check_precision(findings, k);
    }
  }
  if (plan.feature_count() == 0) refuse_featureless(findings, options);
}

}  // namespace descent::io
