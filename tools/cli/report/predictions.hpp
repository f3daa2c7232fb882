#pragma once

#include <cstdint>
#include <descent/io/files.hpp>
#include <descent/io/schema.hpp>
#include <descent/loss.hpp>
#include <descent/matrix.hpp>
#include <span>
#include <string>
#include <vector>

namespace descent::cli {

/// Writes predictions as CSV or as the start of a JSON object, one entry for each row of a table.
class PredictionWriter {
 public:
  PredictionWriter(io::OutputFile& output, bool json, const Loss& loss, std::size_t outputs,
                   const io::Schema& schema);

  /// One row's outputs, which must be finite.
  template <Real T>
  void add(std::span<const T> prediction);
  void add_empty();

  /// Writes all that is left. In JSON, that ends with the comma before another member.
  void finish();

 private:
  void start_entry();

  io::OutputFile& output_;
  bool json_;
  double boundary_;                  ///< Between two classes, in the predictions' units.
  std::vector<std::string> labels_;  ///< As they are written. None unless the loss classifies.
  std::string empty_;                ///< The entry of a row with no prediction.
  std::string text_;
  bool started_ = false;
  std::vector<std::uint32_t> classes_;  ///< For JSON, which lists them after the predictions.
};

}  // namespace descent::cli
