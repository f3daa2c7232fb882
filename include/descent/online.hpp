#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/data.hpp>
#include <descent/model.hpp>
#include <descent/options.hpp>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

namespace descent {

/// What became of an online update. A refused one changed nothing.
enum class Update {
  ok,
  wrong_size,    ///< Refused: the width or a length does not match.
  not_finite,    ///< Refused: a NaN or an infinity.
  bad_target,    ///< Refused: outside the loss's domain.
  bad_weight,    ///< Refused: negative.
  diverged,      ///< The given rate blew the model up, or a custom schedule failed.
  bad_index,     ///< Refused: a sparse index is out of range, or repeated in its row.
  bad_offsets,   ///< Refused: sparse ones fall or pass the entries, or a Softmax row has one.
  wrong_layout,  ///< Refused: compressed columns, whose rows cannot be read one at a time.
};

/// The enumerator's own spelling.
[[nodiscard]] std::string_view name(Update update) noexcept;

/// The columns of one sparse row, in any order: any contiguous integers of 32 or 64 bits.
struct RowIndices {
  Indices first{};
  std::size_t count = 0;

  RowIndices() = default;
  RowIndices(Indices start, std::size_t size) noexcept : first(start), count(size) {}

  template <std::ranges::contiguous_range Range>
    requires std::integral<std::ranges::range_value_t<Range>>
  RowIndices(const Range& indices) noexcept
      : first(std::ranges::data(indices)), count(std::ranges::size(indices)) {}

  [[nodiscard]] bool all_below(std::size_t columns) const noexcept {
    for (std::size_t k = 0; k < count; ++k) {
      if (first.data == nullptr || first[k] >= columns) return false;
    }
    return true;
  }
};

/// Learns from rows as they arrive. One thread uses it at a time; snapshot() serves the others.
/// After construction only model() and the checkpoint functions allocate.
///
/// Dense and sparse rows may be mixed. With more than 256 columns, a stream whose first row is
/// sparse gets a learner whose updates and predictions cost a row's entries, not the columns.
template <Real T>
class Online {
 public:
  /// With no learning_rate it needs no tuning: Auto is recursive least squares or its extension to
  /// the loss, and a named rule, L1, bounds or more than 256 columns get its first-order form. With
  /// one, it runs the rule as fit does. Options for epochs and stopping do not apply. Throws Error
  /// for an invalid option, full_batch, Plateau, RandomStart, Saga, average, standard penalty
  /// units, balanced class weights, or a Softmax that does not give its classes.
  explicit Online(std::size_t columns, const Options& options = {});

  /// Goes on from a batch fit, with its loss and with the curvature of the rows that it was fitted
  /// to. They are read once, and not counted in rows(). Throws Error as above, or if update would
  /// refuse them, except that they may be compressed columns.
  Online(const Model<T>& model, const Data<T>& rows, Options options = {});

  Online(Online&&) noexcept;
  Online& operator=(Online&&) noexcept;
  ~Online();

  /// Learns from one row, in O(columns²) for the second-order learner and otherwise O(columns),
  /// for each output. The offset is as in Data.
  Update update(std::span<const T> row, T target, T weight = 1, T offset = 0) noexcept;

  /// Learns from one sparse row. No values stand for ones.
  Update update(RowIndices indices, std::span<const T> values, T target, T weight = 1,
                T offset = 0) noexcept;

  /// Checks the whole chunk, then learns from its rows in order. It may be dense, or compressed
  /// rows with or without dense columns.
  Update update(const Data<T>& chunk) noexcept;

  /// As Model::predict, in O(columns). NaN if the row has the wrong width, or there are several
  /// outputs.
  [[nodiscard]] T predict(std::span<const T> row) const noexcept;
  [[nodiscard]] T predict(std::span<const T> row, T offset) const noexcept;

  /// The same for a sparse row. NaN if the sizes are wrong or an index is out of range. Repeated
  /// indices are not looked for: their values add up.
  [[nodiscard]] T predict(RowIndices indices, std::span<const T> values,
                          T offset = 0) const noexcept;

  /// These write outputs() predictions: for Softmax, each class's probability. They refuse with
  /// wrong_size or bad_index, and then write nothing.
  Update predict(std::span<const T> row, std::span<T> out) const noexcept;
  Update predict(RowIndices indices, std::span<const T> values, std::span<T> out) const noexcept;

  /// 1, or for Softmax the classes.
  [[nodiscard]] std::size_t outputs() const noexcept;

  /// Copies the model out, in O(columns). It allocates only if `model` has too little room.
  void snapshot(Model<T>& model) const;
  [[nodiscard]] Model<T> model() const;

  /// Rows accepted so far.
  [[nodiscard]] std::uint64_t rows() const noexcept;

  /// The whole state as versioned, checksummed bytes.
  [[nodiscard]] std::vector<std::byte> checkpoint() const;

  /// Continues from a checkpoint. Throws Error if it is damaged, newer, or for other options.
  void restore(std::span<const std::byte> checkpoint);

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace descent
