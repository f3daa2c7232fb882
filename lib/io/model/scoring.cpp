#include <algorithm>
#include <cmath>
#include <descent/io/scoring.hpp>
#include <utility>

#include "io/encoding.hpp"
#include "io/scan.hpp"
#include "io/strings.hpp"
#include "io/table/columns.hpp"
#include "io/table/validation.hpp"
#include "runtime/require.hpp"

namespace descent::io {
namespace {

Plan plan_for(const Source& source, const Schema& schema, const ScoringOptions& options) try {
  const Outline& outline = source.outline();
  // A line of names that was taken for a title must not let columns be matched by position.
  if (schema.named && !outline.header.named && outline.title_lines > 0 && !options.format.skip &&
      !options.format.header) {
    throw Error(
        "the lines above the table do not name its columns; give --delimiter, or "
        "--no-header to match columns by position");
  }
  Plan plan = match_columns(outline.header, schema, options.with_target);
  for (const Field& field : plan.fields) {
    if (field.text && !field.categorical && source.array() != nullptr) {
      throw Error("the model needs text in column " + std::to_string(field.position + 1) +
                  ", which a .npy file cannot hold");
    }
  }
  plan.mark = options.format.decimal.value_or(unknown_mark);
  return plan;
} catch (const Error& error) {
  throw Error(source.file().name() + ": " + error.what());
}

template <Real T>
class Scorer {
 public:
  using Visit = std::function<void(const ScoringChunk<T>&)>;

  Scorer(const Source& source, Plan plan, const ScoringOptions& options, const Visit& visit)
      : source_(source),
        options_(options),
        visit_(visit),
        plan_(std::move(plan)),
        chunk_rows_(rows_per_chunk(plan_.encoded_width() * sizeof(T))),
        profile_(plan_) {}

  ScoringSummary run() {
    const Outline& outline = source_.outline();
    const std::size_t threads =
        reading_threads({.threads = options_.threads}, outline.header.names.size());
    scan(source_, outline.body, plan_, threads, [&](std::span<Block> wave) {
      const char mark = plan_.mark;
      for (Block& block : wave) {
        check(block, mark);
        deliver(block);
      }
    });

    summary_.notices = line_notices(outline.title_lines, profile_.blank_lines - empty_rows_);
    const auto report = [&](Notice::Kind kind, std::size_t count, const std::string& cause) {
      if (count == 0) return;
      summary_.notices.push_back({kind, "", count,
                                  "could not score " + std::to_string(count) + " of " +
                                      counted(summary_.rows, "row") + " for " + cause});
    };
    const std::string blame = blame_missing(findings(profile_));
    report(Notice::Kind::missing_rows, summary_.missing_value,
           "a missing value" + (blame.empty() ? "" : ", in " + blame));
    report(Notice::Kind::unseen_category, summary_.unseen_category,
           "a category that the model has not seen, such as " + first_unseen_);
    if (unseen_pairs_ > 0) {
      summary_.notices.push_back(
          {Notice::Kind::unseen_index, "", unseen_pairs_,
           "counted " + counted(unseen_pairs_, "pair") +
               " as zero for an index that the model has not seen, such as " +
               std::to_string(first_unseen_index_)});
    }
    return std::move(summary_);
  }

 private:
  [[nodiscard]] Findings findings(const Profile& profile) const {
    return {source_.outline().header, plan_, profile};
  }

  // `mark` is the one that the block was read with. The first block that shows one settles it.
  void check(Block& block, char mark) {
    if (plan_.mark == unknown_mark) {
      Profile trial(plan_);
      trial.add(plan_, block, 0);
      for (std::size_t k = 0; k < plan_.fields.size(); ++k) {
        std::vector<TypeCount>& seen = trial.columns[k].type_counts;
        if (plan_.fields[k].text) seen.clear();
        std::erase_if(seen, [](const TypeCount& one) { return one.type == CellType::text; });
      }
      plan_.mark = settle_mark(plan_, trial);
    }
    if (plan_.mark != mark) source_.read({block.begin, block.end}, plan_, false, block);
    block.find_usable(plan_, true);
    profile_.add(plan_, block, 0);
    try {
      check_cells(findings(profile_), options_.format);
    } catch (const RowError& fault) {
      throw Error(source_.describe(fault.location.position) + ": " + fault.cause);
    }
    if constexpr (std::same_as<T, float>) require_floats(block);
    if (first_unseen_.empty()) note_unseen(block);
    for (const std::uint32_t index : block.pairs.indices) {
      if (!plan_.indices.contains(index) && unseen_pairs_++ == 0) first_unseen_index_ = index;
    }
  }

  void require_floats(const Block& block) const {
    for (const std::uint32_t row : block.usable) {
      for (std::size_t k = 0; k < plan_.fields.size(); ++k) {
        const double value = block.at(row, plan_.fields[k].position);
        if (std::isfinite(static_cast<float>(value))) continue;
        throw Error(source_.describe(block.start(row)) + ": " + detail::to_text(value) +
                    " in column " + findings(profile_).name(k) +
                    " is too large for a model fitted with --float32");
      }
    }
  }

  void note_unseen(const Block& block) {
    const auto found = std::ranges::find(block.states, RowState::unseen_category);
    if (found == block.states.end()) return;
    const auto row = static_cast<std::size_t>(found - block.states.begin());
    for (std::size_t k = 0; k < plan_.fields.size() && first_unseen_.empty(); ++k) {
      const Field& field = plan_.fields[k];
      const double value = block.at(row, field.position);
      if (field.text ? value != Block::unseen : field.role != Role::classes) continue;
      std::string text = detail::to_text(value);
      for (const IrregularCell& cell : block.irregular_cells) {
        if (cell.row == row && cell.column == field.position) text = cell.text;
      }
      first_unseen_ = quote(text) + " in column " + findings(profile_).name(k);
    }
  }

  // Empty rows wait for a filled one, since those below a table are only a spreadsheet's padding.
  void deliver(const Block& block) {
    auto empty = block.empty_rows.begin();
    std::size_t first = 0;
    std::size_t usable = 0;
    for (std::size_t row = 0; row < block.rows; ++row) {
      for (; empty != block.empty_rows.end() && *empty == row; ++empty) ++waiting_;
      for (empty_rows_ += waiting_; waiting_ > 0; --waiting_) {
        states_.push_back(RowState::missing_value);
        if (states_.size() >= chunk_rows_) flush(block, std::exchange(first, usable), usable);
      }
      states_.push_back(block.states[row]);
      if (block.states[row] == RowState::usable) ++usable;
      if (states_.size() >= chunk_rows_) flush(block, std::exchange(first, usable), usable);
    }
    waiting_ += static_cast<std::size_t>(block.empty_rows.end() - empty);
    if (!states_.empty()) flush(block, first, usable);
  }

  void flush(const Block& block, std::size_t first, std::size_t last) {
    const auto rows = std::span(block.usable).subspan(first, last - first);
    const auto count = [&](RowState state) {
      return static_cast<std::size_t>(std::ranges::count(states_, state));
    };
    summary_.rows += states_.size();
    summary_.missing_value += count(RowState::missing_value);
    summary_.unseen_category += count(RowState::unseen_category);
    storage_.encode(plan_, block, rows);
    visit_({states_, storage_.finish(plan_),
            [&](std::size_t row) { return source_.describe(block.start(rows[row])); }});
    states_.clear();
  }

  const Source& source_;
  const ScoringOptions& options_;
  const Visit& visit_;
  Plan plan_;
  std::size_t chunk_rows_;
  Profile profile_;
  ScoringSummary summary_;
  std::string first_unseen_;
  std::size_t unseen_pairs_ = 0;
  std::size_t first_unseen_index_ = 0;
  std::size_t waiting_ = 0;
  std::size_t empty_rows_ = 0;
  std::vector<RowState> states_;
  EncodedRows<T> storage_;
};

}  // namespace

template <Real T>
ScoringSummary read_for_scoring(const std::filesystem::path& file, const Schema& schema,
                                const ScoringOptions& options,
                                const std::function<void(const ScoringChunk<T>&)>& visit) {
  const std::unique_ptr<Source> source = Source::open(file, options.format, &schema);
  Plan plan = plan_for(*source, schema, options);
  plan.single_precision = std::same_as<T, float> && schema.indices;  // Scorer checks the cells.
  ScoringSummary summary = Scorer<T>(*source, std::move(plan), options, visit).run();
  if (const Header& header = source->outline().header; header.named != schema.named) {
    const std::string absent = header.names.size() < schema.width
                                   ? ", taking the absent one for " + quote(schema.target.name)
                                   : "";
    summary.notices.push_back(
        {Notice::Kind::by_position, "", header.names.size(),
         "matched " + counted(header.names.size(), "column") + " by position, as " +
             (header.named ? "the model's table" : "the file") + " has no names" + absent});
  }
  return summary;
}

template ScoringSummary read_for_scoring(const std::filesystem::path&, const Schema&,
                                         const ScoringOptions&, const Scorer<float>::Visit&);
template ScoringSummary read_for_scoring(const std::filesystem::path&, const Schema&,
                                         const ScoringOptions&, const Scorer<double>::Visit&);

}  // namespace descent::io
