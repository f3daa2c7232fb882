#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/compressed_rows.hpp"
#include "data/scaling.hpp"
#include "objective/penalty.hpp"

namespace descent::detail {

/// Plain SGD's penalties at the cost of a row's entries, exactly and for any schedule.
///
/// Parameters with the same factor and the same penalties form a group. Its parameters are held
/// as θ / scale, so L2 only shrinks the scale. L1's thresholds add up in those units, and each
/// parameter pays what it owes when it is next read. Before a scale underflows it is folded into
/// the parameters. If that comes too often to visit them all, it ends an era instead, and they owe
/// that too. A parameter is projected onto its bounds when it pays, which is exact since idle steps
/// all go one way.
template <Real T>
class LazyShrinkage {
 public:
  using Row = Entries<std::uint32_t, T>;

  /// Nothing if there would be too many groups for each update to visit. Columns that are
  /// `never_stored` may join any. The slots have so many `outputs` side by side for each column.
  static std::optional<LazyShrinkage> make(const Scaling<T>& scaling, const Penalty& penalty,
                                           FunctionRef<bool(std::size_t)> never_stored,
                                           const Slots<T>& all, std::size_t outputs);

  /// Σ value × factor × θ. It pays the row's debts first.
  T margin(const Row& row) {
    entries_read_ += row.count;
    if (may_owe()) pay(row);
    if (groups_.size() == 1) return dot(row, elements(held_)) * groups_[0].to_slope;
    return grouped_margin(row);
  }

  /// θ += a × value × factor, for a row that has paid.
  void add(T a, const Row& row) {
    if (groups_.size() == 1) return axpy(a * groups_[0].from_slope, row, elements(held_));
    grouped_add(a, row);
  }

  /// Pays the debts of a row's parameters for several outputs.
  void pay(const Row& row, std::size_t outputs);

  /// What multiplies a value in `margin`, and in `add`.
  [[nodiscard]] T to_slope(std::size_t place) const { return group_at(place).to_slope; }
  [[nodiscard]] T from_slope(std::size_t place) const { return group_at(place).from_slope; }

  /// Ends an update with the penalties' proximal step, and projects the parameters that it moved.
  void shrink(double rate, const Row& moved, std::size_t outputs = 1) {
    if (penalised_) shrink(rate);
    if (lower_ != nullptr) project(moved, outputs);
  }

  /// Makes the parameters θ itself, in O(columns).
  void catch_up();

 private:
  struct Era {
    double scale;
    double owed;
  };

  /// So many eras' scales take any double to zero.
  static constexpr std::size_t remembered_eras = 64;

  struct Group {
    T factor;
    double l1;
    double l2;
    std::size_t end = 0;  ///< Of its columns in `members_`.

    T to_slope = factor;    ///< factor × scale.
    T from_slope = factor;  ///< factor / scale.
    double scale = 1;
    double inverse = 1;
    double owed = 0;  ///< All the thresholds so far.
    double keep = 1;  ///< 1 / growth.
    double growth = 1;
    std::uint64_t read_at_fold = 0;
    std::uint32_t era = 0;

    void start_afresh() {
      scale = inverse = 1;
      owed = 0;
      to_slope = from_slope = factor;
    }
  };

  LazyShrinkage(const Penalty& penalty, const Slots<T>& all, std::vector<Group> groups,
                std::vector<std::uint16_t> group_of);

  [[nodiscard]] bool may_owe() const { return !paid_.empty() || in_arrears_ || excludes_zero_; }
  [[nodiscard]] const Group& group_at(std::size_t place) const {
    return groups_[groups_.size() == 1 ? 0 : group_of_[place]];
  }
  void shrink(double rate);
  void project(const Row& row, std::size_t outputs);
  void project(std::size_t column, const Group& group);
  void pay(std::size_t column);
  void pay_past_eras(std::size_t column);
  void end_era(std::size_t group);
  [[nodiscard]] std::span<const std::uint32_t> members(std::size_t group) const;
  void pay(const Row& row);
  T grouped_margin(const Row& row) const;
  void grouped_add(T a, const Row& row);
  void catch_up(std::size_t group);

  T* held_;
  const T* lower_;
  const T* upper_;
  bool penalised_;
  bool excludes_zero_ = false;  ///< Whether shrinking may take a parameter out of its bounds.
  double rate_ = 0;
  std::vector<Group> groups_;
  std::vector<std::uint16_t> group_of_;
  std::vector<std::uint32_t> members_;
  std::vector<double> paid_;  ///< Empty without L1.

  std::uint64_t entries_read_ = 0;
  std::vector<std::array<Era, remembered_eras>> eras_;  ///< Of each group, in a ring.
  Buffer<std::uint32_t> era_of_;
  bool in_arrears_ = false;  ///< Whether any parameter may be in an earlier era than its group.
};

}  // namespace descent::detail
