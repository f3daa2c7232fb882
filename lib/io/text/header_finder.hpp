#pragma once

#include <descent/io/schema.hpp>
#include <optional>
#include <span>
#include <vector>

#include "io/text/sample.hpp"

namespace descent::io {

/// Tells titles, the header and rows apart, by comparing them with the later records of a sample,
/// which must have at least one. Results are indices of records.
class HeaderFinder {
 public:
  explicit HeaderFinder(const Sample& sample);

  /// The header, if there is one. A model's schema settles what the cells alone cannot.
  [[nodiscard]] std::optional<std::size_t> find(const Schema* expected) const;

  /// The first record that is not plainly a title.
  [[nodiscard]] std::size_t skip_titles() const;

  /// Whether it is 0, 1, 2... above fractions, as pandas names columns, or a run of years.
  [[nodiscard]] bool is_numbering(const Record& record) const;

  /// Whether a supposed header is more like a row with a bad cell.
  [[nodiscard]] bool is_like_row(const Record& record) const;

  /// Whether it is "# x y", as NumPy writes a header.
  [[nodiscard]] bool is_comment(const Record& record) const;

  /// Whether the header has no cell above a column of row names, as R writes it.
  [[nodiscard]] bool lacks_corner(std::size_t header) const;

 private:
  [[nodiscard]] std::span<const Record> later() const;
  [[nodiscard]] std::vector<double> numbers_in(const Record& record) const;
  [[nodiscard]] bool has_names(const Record& record) const;
  [[nodiscard]] bool could_be_header(const Record& record) const;
  [[nodiscard]] bool is_title(const Record& record) const;
  [[nodiscard]] bool is_row(std::size_t index) const;
  [[nodiscard]] std::optional<std::size_t> find_over_numbers() const;
  [[nodiscard]] std::optional<std::size_t> find_over_text(const Schema* expected) const;

  const Sample& sample_;
  std::span<const Record> records_;
  std::vector<bool> numeric_;
  std::size_t numeric_count_ = 0;
  std::size_t extent_ = 0;  // The columns up to the last that has values.
};

}  // namespace descent::io
