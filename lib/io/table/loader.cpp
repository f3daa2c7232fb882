#include "io/table/loader.hpp"

#include <algorithm>
#include <descent/io/text.hpp>
#include <exception>
#include <ranges>

#include "io/scan.hpp"
#include "io/strings.hpp"
#include "io/table/columns.hpp"
#include "io/table/levels.hpp"
#include "io/table/ranks.hpp"
#include "io/table/validation.hpp"
#include "runtime/memory.hpp"

namespace descent::io {
namespace {

// A revision settles the mark, then which columns are text, which are used, and their categories.
constexpr int most_revisions = 8;

// Reads the start of a file as `plan` says.
Profile profile_head(const Source& source, const Plan& plan, Block& block) {
  Range range = source.outline().body;
  range.limit = std::min(range.limit, range.begin + detail::divide_up(source.block_length(), 4));
  source.read(range, plan, false, block);
  block.find_usable(plan);
  Profile profile(plan);
  profile.add(plan, block, 0);
  LevelCounter levels(source.outline().header, plan);
  levels.add(block, 0);
  levels.report(profile);
  return profile;
}

class Loader {
 public:
  Loader(const Files& files, const ReadOptions& options, Shard& shard, Sink& sink)
      : files_(files),
        options_(options),
        ranks_(options.cluster),
        split_(files.size() == 1 && ranks_.size() > 1),
        shard_(shard),
        sink_(sink) {}

  void run(bool single_precision, Description& description) {
    ranks_.together([&] { open_parts(); });
    if (ranks_.rank() == 0) header_ = shard_.parts.front().source->outline().header;
    ranks_.share(header_);
    ranks_.together([&] { require_same_columns(); });
    shard_.plan = choose_columns(header_, options_);
    shard_.plan.single_precision = single_precision;
    shard_.threads = reading_threads(options_, header_.names.size());

    settle([&] { return sample(); });
    const Profile profile = settle([&] { return split_ ? pass_over_share() : pass_over_files(); });
    if (header_.pairs && !profile.has_index_zero) shard_.plan.indices.first = 1;
    shard_.plan.indices.count =
        profile.index_limit - std::min(profile.index_limit, shard_.plan.indices.first);
    const Findings findings{header_, shard_.plan, profile};
    check(findings);
    description.schema = shard_.plan.schema(header_);
    description.notices = table_notices(findings, options_);
    description.rows = shard_.rows();
    description.total_rows = profile.usable;
    description.entries = shard_.entries();
    description.bytes = shard_.plan.bytes(shard_.rows(), shard_.entries());
  }

 private:
  void open_parts() {
    if (files_.empty()) throw Error("no file was given");
    const std::size_t rank = ranks_.rank();
    const std::size_t ranks = ranks_.size();
    const auto bound = [&](std::size_t count, std::size_t k) {
      return count / ranks * k + detail::divide_up(count % ranks * k, ranks);
    };
    const std::size_t last = split_ ? 1 : bound(files_.size(), rank + 1);
    for (std::size_t file = split_ ? 0 : bound(files_.size(), rank); file < last; ++file) {
      if (split_ && (files_[file] == "-" || File::is_pipe(files_[file]))) {
        throw Error("ranks cannot share a pipe or standard input; give a file");
      }
      Part part{Source::open(files_[file], options_.format), file};
      const Range body = part.range = part.source->outline().body;
      if (split_) {
        const Position length = body.limit - body.begin;
        part.range = {body.begin + bound(length, rank), body.begin + bound(length, rank + 1)};
        share_limit_ = part.range.limit;
        part.range.begin = part.source->likely_start({part.range.begin, body.limit});
        part.range.limit = std::max(part.range.begin, share_limit_);
      }
      shard_.parts.push_back(std::move(part));
    }
  }

  void require_same_columns() const {
    for (const Part& part : shard_.parts) {
      if (part.source->outline().header == header_) continue;
      throw Error(part.source->file().name() + " does not have the same columns, in the same " +
                  "order, as " + printable(files_.front().native()));
    }
  }

  // Repeats `read` until the profile of all ranks confirms the plan.
  Profile settle(const std::function<Profile()>& read) {
    for (int revision = 0; revision < most_revisions; ++revision) {
      Profile profile = read();
      ranks_.merge(shard_.plan, profile);
      for (const auto& [field, column] : std::views::zip(shard_.plan.fields, profile.columns)) {
        if (field.categorical && column.many_levels) throw too_many_levels(header_, field);
      }
      Plan revised = revise(shard_.plan, profile);
      if (revised == shard_.plan) return profile;
      shard_.plan = std::move(revised);
    }
    throw Error("the table keeps changing while it is read");
  }

  Profile sample() {
    Profile profile(shard_.plan);
    ranks_.together([&] {
      Block block;
      if (ranks_.rank() == 0) profile = profile_head(*shard_.parts[0].source, shard_.plan, block);
    });
    return profile;
  }

  Profile read_part(std::size_t index, LevelCounter& levels) {
    const Part& part = shard_.parts[index];
    const Plan& plan = shard_.plan;
    std::vector<Profile> profiles(shard_.threads, Profile(plan));

    end_ = scan(*part.source, part.range, plan, shard_.threads, [&](std::span<Block> wave) {
      std::vector<Extent> extents;
      for (const Block& block : wave) {
        levels.add(block, part.file);
        extents.push_back({index,
                           {block.begin, block.end},
                           shard_.rows(),
                           block.usable.size(),
                           shard_.entries(),
                           block.entries});
        if (!block.usable.empty()) shard_.extents.push_back(extents.back());
      }
      run_parallel(wave.size(), shard_.threads, [&](std::size_t k, std::size_t worker) {
        profiles[worker].add(plan, wave[k], part.file);
        if (!wave[k].usable.empty()) sink_.put(shard_, wave[k], extents[k], worker);
      });
    });
    Profile& profile = profiles.front();
    for (std::size_t k = 1; k < profiles.size(); ++k) profile.merge(plan, profiles[k]);
    if (!split_ || ranks_.rank() == 0) profile.title_lines = part.source->outline().title_lines;
    return std::move(profile);
  }

  Profile read_parts() {
    shard_.extents.clear();
    sink_.start(shard_);
    totals_.reset();
    Profile profile(shard_.plan);
    LevelCounter levels(header_, shard_.plan);
    for (std::size_t index = 0; index < shard_.parts.size(); ++index) {
      const Profile part = read_part(index, levels);
      try {
        if (files_.size() > 1 && !totals_) check_totals(shard_.plan, part);
      } catch (const RowError& fault) {
        totals_ = fault;
      }
      profile.merge(shard_.plan, part);
    }
    levels.report(profile);
    return profile;
  }

  Profile pass_over_files() {
    Profile profile(shard_.plan);
    ranks_.together([&] { profile = read_parts(); });
    return profile;
  }

  // Like a thread, a rank only supposes that its share of a file does not start inside quotes. It
  // starts again if the rank before it ends elsewhere, and only then do its errors count.
  Profile pass_over_share() {
    Range& range = shard_.parts.front().range;
    Profile profile(shard_.plan);
    std::exception_ptr failure;
    for (bool stale = true;;) {
      if (stale) {
        try {
          failure = nullptr;
          profile = read_parts();
        } catch (...) {
          failure = std::current_exception();
        }
      }
      const std::vector<double> begins = ranks_.gather(static_cast<double>(range.begin));
      const std::vector<double> ends = ranks_.gather(failure ? -1 : static_cast<double>(end_));
      std::size_t sound = 1;  // The ranks that surely started at a row.
      while (sound < ranks_.size() && begins[sound] == ends[sound - 1]) ++sound;
      if (sound == ranks_.size() || ends[sound - 1] < 0) break;

      const std::size_t rank = ranks_.rank();
      stale = rank > 0 && ends[rank - 1] >= 0 && ends[rank - 1] != begins[rank];
      if (stale) range.begin = static_cast<Position>(ends[rank - 1]);
      range.limit = std::max(range.begin, share_limit_);
    }
    ranks_.together([&] {
      if (failure) std::rethrow_exception(failure);
    });
    return profile;
  }

  void check(const Findings& findings) const {
    std::optional<RowError> fault = totals_;
    try {
      check_table(findings, options_);
    } catch (const RowError& found) {
      fault = found;
    } catch (const Error& error) {
      if (files_.size() > 1) throw;
      throw Error(shard_.parts.front().source->file().name() + ": " + error.what());
    }
    ranks_.together([&] {
      if (!fault || (split_ && ranks_.rank() > 0)) return;
      const auto part = std::ranges::find(shard_.parts, fault->location.file, &Part::file);
      if (part == shard_.parts.end()) return;
      throw Error(part->source->describe(fault->location.position) + ": " + fault->cause);
    });
  }

  const Files& files_;
  const ReadOptions& options_;
  Ranks ranks_;
  bool split_;  // Whether the ranks share one file.
  Shard& shard_;
  Sink& sink_;
  Header header_;
  Position share_limit_ = 0;
  Position end_ = 0;                // Where the last part's next row starts.
  std::optional<RowError> totals_;  // Found in one file of several.
};

std::string locate(const Shard& shard, std::size_t row) {
  if (row < shard.rows()) {
    try {
      const Extent& extent =
          *std::prev(std::ranges::upper_bound(shard.extents, row, {}, &Extent::first_row));
      Block block;
      shard.reread(extent, block);
      return shard.parts[extent.part].source->describe(
          block.start(block.usable[row - extent.first_row]));
    } catch (const Error&) {  // The file has changed, and must not hide the fault being explained.
    }
  }
  return "used row " + std::to_string(row + 1);
}

}  // namespace

void Shard::reread(const Extent& extent, Block& block) const {
  const Source& source = *parts[extent.part].source;
  source.read(extent.range, plan, false, block);
  block.find_usable(plan);
  source.file().require_unchanged();
  if (block.usable.size() != extent.rows) {
    throw Error(source.file().name() + " changed while it was in use");
  }
}

std::shared_ptr<const Shard> load_table(const Files& files, const ReadOptions& options,
                                        bool single_precision, Sink& sink,
                                        Description& description) {
  auto shard = std::make_shared<Shard>();
  Loader(files, options, *shard, sink).run(single_precision, description);
  description.locate = [shard](std::size_t row) { return locate(*shard, row); };
  return shard;
}

Block guess_plan(const Source& source, Plan& plan) {
  Block block;
  for (int revision = 0; revision < most_revisions; ++revision) {
    Plan revised = revise(plan, profile_head(source, plan, block));
    if (revised == plan) break;
    plan = std::move(revised);
  }
  return block;
}

}  // namespace descent::io
