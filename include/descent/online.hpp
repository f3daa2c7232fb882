#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/data.hpp>
#include <descent/model.hpp>
#include <descent/options.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace descent {

/// What became of an online update. A refused one changed nothing.
enum class Update {
  ok,
  wrong_size,  ///< Refused: the width or a length does not match.
  not_finite,  ///< Refused: a NaN or an infinity.
  bad_target,  ///< Refused: outside the loss's domain.
  bad_weight,  ///< Refused: negative.
  diverged,    ///< The given rate blew the model up, or a custom schedule failed.
};

/// The enumerator's own spelling.
[[nodiscard]] std::string_view name(Update update) noexcept;

/// Learns from rows as they arrive. One thread uses it at a time; snapshot() serves the others.
/// After construction only model() and the checkpoint functions allocate.
template <Real T>
class Online {
 public:
  /// With no learning_rate it needs no tuning: Auto is recursive least squares or its extension to
  /// the loss, and a named rule, L1 or more than 256 columns get its first-order form. With one, it
  /// runs the rule as fit does. Options for epochs and stopping do not apply. Throws Error for an
  /// invalid option, full_batch, Plateau, RandomStart or average.
  explicit Online(std::size_t columns, const Options& options = {});

  /// Goes on from a batch fit, with its loss and with the curvature of the rows that it was fitted
  /// to. They are read once, and not counted in rows(). Throws Error as above, or if update would
  /// refuse them.
  Online(const Model<T>& model, const Data<T>& rows, Options options = {});

  Online(Online&&) noexcept;
  Online& operator=(Online&&) noexcept;
  ~Online();

  /// Learns from one row, in O(columns²) for the second-order learner and otherwise O(columns).
  Update update(std::span<const T> row, T target, T weight = 1) noexcept;

  /// Checks the whole chunk, then learns from its rows in order.
  Update update(const Data<T>& chunk) noexcept;

  /// As Model::predict, in O(columns). NaN if the row has the wrong width.
  [[nodiscard]] T predict(std::span<const T> row) const noexcept;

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
