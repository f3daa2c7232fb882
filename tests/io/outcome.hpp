#pragma once

#include <algorithm>
#include <barrier>
#include <descent/io/io.hpp>
#include <span>
#include <string>
#include <thread>
#include <vector>

// Every way to read a table, each reduced to a value that can be compared with the others.

using Rows = std::vector<std::vector<double>>;

/// A wider sparse row is given as each entry's column and value, and then its dense values.
inline constexpr std::size_t widest_spelt_out = 100;

struct Outcome {
  std::string error{};
  descent::io::Schema schema{};
  std::vector<descent::io::Notice> notices{};
  Rows rows{};  ///< The features, then any target, weight and offset.

  bool operator==(const Outcome&) const = default;
};

template <class T>
void append_rows(Rows& rows, const descent::Data<T>& data) {
  const descent::MatrixView<T>& x = data.features;
  for (std::size_t i = 0; i < data.rows(); ++i) {
    std::vector<double>& row = rows.emplace_back();
    if (x.is_sparse() && x.columns > widest_spelt_out) {
      for (std::size_t at = x.sparse.offsets[i]; at < x.sparse.offsets[i + 1]; ++at) {
        row.push_back(static_cast<double>(x.sparse.indices[at]));
        row.push_back(x.sparse.values == nullptr ? 1 : x.sparse.values[at]);
      }
      for (std::size_t k = 0; k < x.dense_columns(); ++k) row.push_back(x.data[x.offset(i, k)]);
    } else {
      for (std::size_t j = 0; j < x.columns; ++j) row.push_back(x(i, j));
    }
    if (!data.targets.empty()) row.push_back(data.targets[i]);
    if (!data.weights.empty()) row.push_back(data.weights[i]);
    if (!data.offsets.empty()) row.push_back(data.offsets[i]);
  }
}

template <class T = double>
Outcome in_memory(const descent::io::Files& files,
                  const descent::io::ReadOptions& options = {}) try {
  const auto table = descent::io::read_table<T>(files, options);
  Outcome outcome{"", table.schema, table.notices};
  append_rows(outcome.rows, table.dataset.data());
  return outcome;
} catch (const descent::Error& error) {
  return {error.what()};
}

template <class T = double>
Outcome streamed(const descent::io::Files& files,
                 const descent::io::ReadOptions& options = {}) try {
  const auto table = descent::io::stream_table<T>(files, options);
  Outcome outcome{"", table.schema, table.notices};
  for (std::size_t chunk = 0; const auto data = table.source.read(chunk); ++chunk) {
    table.source.prefetch(chunk + 1);
    append_rows(outcome.rows, *data);
  }
  return outcome;
} catch (const descent::Error& error) {
  return {error.what()};
}

/// A rank of a cluster whose ranks are threads.
class ThreadRank final : public descent::Cluster {
 public:
  struct Shared {
    explicit Shared(std::size_t ranks) : offered(ranks), barrier(std::ssize(offered)) {}
    std::vector<std::vector<double>> offered;
    std::barrier<> barrier;
  };

  ThreadRank(Shared& shared, std::size_t rank) : shared_(shared), rank_(rank) {}

  [[nodiscard]] std::size_t rank() const noexcept override { return rank_; }
  [[nodiscard]] std::size_t size() const noexcept override { return shared_.offered.size(); }
  void sum(std::span<double> values) override { reduce(values, std::plus{}); }
  void max(std::span<double> values) override { reduce(values, std::ranges::max); }

 private:
  template <class Combine>
  void reduce(std::span<double> values, Combine combine) {
    shared_.offered[rank_].assign(values.begin(), values.end());
    shared_.barrier.arrive_and_wait();
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = shared_.offered[0].at(i);
      for (std::size_t r = 1; r < size(); ++r) {
        values[i] = combine(values[i], shared_.offered[r].at(i));
      }
    }
    shared_.barrier.arrive_and_wait();
  }

  Shared& shared_;
  std::size_t rank_;
};

/// All ranks' rows in order, with the schema, notices and error that they must agree on.
inline Outcome across_ranks(std::size_t ranks, const descent::io::Files& files,
                            const descent::io::ReadOptions& options = {}) {
  ThreadRank::Shared shared(ranks);
  std::vector<Outcome> outcomes(ranks);
  std::vector<std::thread> threads;
  threads.reserve(ranks);
  for (std::size_t r = 0; r < ranks; ++r) {
    threads.emplace_back([&, r] {
      ThreadRank rank(shared, r);
      descent::io::ReadOptions own = options;
      own.cluster = &rank;
      own.threads = 1;
      outcomes[r] = r % 2 == 0 ? in_memory(files, own) : streamed(files, own);
    });
  }
  for (std::thread& thread : threads) thread.join();

  Rows rows;
  for (Outcome& outcome : outcomes) {
    rows.insert(rows.end(), outcome.rows.begin(), outcome.rows.end());
    outcome.rows.clear();
    if (outcome != outcomes.front()) return {"the ranks disagree"};
  }
  Outcome all = outcomes.front();
  all.rows = rows;
  if (all.error.starts_with("rank ")) all.error.erase(0, all.error.find(": ") + 2);
  return all;
}

/// The rows that a schema makes of a file, with an empty one for each that cannot be scored.
template <class T = double>
Outcome scored(const std::filesystem::path& file, const descent::io::Schema& schema,
               const descent::io::ScoringOptions& options = {}) try {
  Outcome outcome{"", schema};
  const auto visit = [&](const descent::io::ScoringChunk<T>& chunk) {
    Rows usable;
    append_rows(usable, chunk.data);
    std::size_t next = 0;
    for (const descent::io::RowState state : chunk.states) {
      if (state == descent::io::RowState::usable) {
        outcome.rows.push_back(usable.at(next++));
      } else {
        outcome.rows.emplace_back();
      }
    }
  };
  outcome.notices = descent::io::read_for_scoring<T>(file, schema, options, visit).notices;
  return outcome;
} catch (const descent::Error& error) {
  return {error.what()};
}
