#include <algorithm>
#include <descent/io/table.hpp>
#include <descent/io/text.hpp>

#include "io/encoding.hpp"
#include "io/strings.hpp"
#include "io/table/columns.hpp"
#include "io/table/loader.hpp"

namespace descent::io {
namespace {

template <Real T>
class MemorySink final : public Sink {
 public:
  explicit MemorySink(Dataset<T>& dataset) : dataset_(dataset) {}

  void start(const Shard& shard) override {
    const Plan& plan = shard.plan;
    const auto categories = static_cast<std::size_t>(std::ranges::count_if(
        plan.fields, [&](const Field& field) { return plan.has_entries(field); }));
    std::size_t rows = 0;
    std::size_t entries = 0;
    for (const Part& part : shard.parts) {
      const Capacity most = part.source->capacity(part.range, shard.threads);
      rows += most.rows;
      entries += most.entries + most.rows * categories;
    }
    dataset_ = {};  // An earlier pass's memory goes first.
    dataset_.features = Matrix<T>(rows, plan.dense_count());
    for (const Field& field : plan.side_fields()) side_column(dataset_, field.role).resize(rows);
    if (plan.sparse()) resize_sparse(plan, dataset_.sparse, rows, entries);
  }

  void put(const Shard& shard, const Block& block, const Extent& extent,
           std::size_t /*worker*/) override {
    const std::size_t first_row = extent.first_row;
    if (first_row + extent.rows > dataset_.targets.size() ||
        extent.first_entry + extent.entries > dataset_.sparse.indices.size()) {
      throw Error("the table changed while it was in use");
    }
    Matrix<T>& features = dataset_.features;
    Destination<T> into{features.columns() == 0 ? nullptr : features.column(0) + first_row,
                        features.stride()};
    for (const Field& field : shard.plan.side_fields()) {
      side_column(into, field.role) = &side_column(dataset_, field.role)[first_row];
    }
    encode_dense<T>(shard.plan, block, block.usable, into);
    if (!shard.plan.sparse()) return;
    encode_sparse(shard.plan, block, block.usable, dataset_.sparse, first_row, extent.first_entry);
  }

 private:
  Dataset<T>& dataset_;
};

}  // namespace

std::string Description::explain(const Error& error) const {
  const Place& place = error.place();
  std::string where;
  if (place.row) where = locate ? locate(*place.row) : "row " + std::to_string(*place.row);
  if (place.column && *place.column < schema.feature_count()) {
    const std::string feature = schema.feature_name(*place.column);
    if (!where.empty()) where += ", ";
    if (schema.indices) {
      where += "index " + feature;
    } else {
      where += schema.named ? "column " + quote(feature) : printable(feature);
    }
  }
  return where.empty() ? printable(error.what()) : where + ": " + printable(error.cause());
}

template <Real T>
Table<T> read_table(const Files& files, const ReadOptions& options) {
  Table<T> table;
  Dataset<T>& dataset = table.dataset;
  MemorySink<T> sink(dataset);
  const auto shard = load_table(files, options, std::same_as<T, float>, sink, table);
  if (shard->plan.sparse()) finish_sparse(shard->plan, dataset.sparse, table.rows);
  dataset.features.truncate(table.rows);
  for (const Field& field : shard->plan.side_fields()) {
    side_column(dataset, field.role).resize(table.rows);
  }
  return table;
}

template <Real T>
std::optional<std::size_t> estimate_memory(const Files& files, const Format& format,
                                           const std::vector<std::string>& categorical) {
  double bytes = 0;
  for (const std::filesystem::path& path : files) {
    if (File::is_pipe(path)) return std::nullopt;
    const std::unique_ptr<Source> source = Source::open(path, format);
    const Outline& outline = source->outline();
    Plan plan = choose_columns(outline.header, {.format = format});
    plan.single_precision = std::same_as<T, float>;
    if (!outline.header.pairs) {
      plan.fields.back().role = Role::feature;  // Any column may be the target.
      choose_categories(outline.header, categorical, plan);
    }
    const Block head = guess_plan(*source, plan);
    if (head.rows == 0) continue;
    const double heads = static_cast<double>(outline.body.limit - outline.body.begin) /
                         static_cast<double>(head.end - head.begin);
    bytes += heads * static_cast<double>(plan.bytes(head.rows, head.entries));
  }
  return static_cast<std::size_t>(bytes);
}

bool is_sparse(const Files& files, const ReadOptions& options) {
  if (!options.categorical.empty()) return true;
  return !files.empty() && !File::is_pipe(files.front()) &&
         Source::open(files.front(), options.format)->outline().header.pairs;
}

template Table<float> read_table(const Files&, const ReadOptions&);
template Table<double> read_table(const Files&, const ReadOptions&);
template std::optional<std::size_t> estimate_memory<float>(const Files&, const Format&,
                                                           const std::vector<std::string>&);
template std::optional<std::size_t> estimate_memory<double>(const Files&, const Format&,
                                                            const std::vector<std::string>&);

}  // namespace descent::io
