#include <descent/io/table.hpp>
#include <descent/io/text.hpp>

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
    std::size_t rows = 0;
    for (const Part& part : shard.parts) rows += part.source->most_rows(part.range, shard.threads);
    dataset_ = {};  // An earlier pass's memory goes first.
    dataset_.features = Matrix<T>(rows, shard.plan.feature_count());
    dataset_.targets.resize(rows);
    dataset_.weights.resize(shard.plan.weighted() ? rows : 0);
  }

  void put(const Shard& shard, const Block& block, std::size_t first_row,
           std::size_t /*worker*/) override {
    if (first_row + block.usable.size() > dataset_.targets.size()) {
      throw Error("the table changed while it was in use");
    }
    Matrix<T>& features = dataset_.features;
    encode<T>(shard.plan, block, block.usable,
              {features.columns() == 0 ? nullptr : features.column(0) + first_row,
               features.stride(), &dataset_.targets[first_row],
               dataset_.weights.empty() ? nullptr : &dataset_.weights[first_row]});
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
    const std::string feature = schema.feature_names()[*place.column];
    where += (where.empty() ? "" : ", ") +
             (schema.named ? "column " + quote(feature) : printable(feature));
  }
  return where.empty() ? printable(error.what()) : where + ": " + printable(error.cause());
}

template <Real T>
Table<T> read_table(const Files& files, const ReadOptions& options) {
  Table<T> table;
  Dataset<T>& dataset = table.dataset;
  MemorySink<T> sink(dataset);
  load_table(files, options, std::same_as<T, float>, sink, table);
  dataset.features.truncate(table.rows);
  dataset.targets.resize(table.rows);
  if (!dataset.weights.empty()) dataset.weights.resize(table.rows);
  return table;
}

template <Real T>
std::optional<std::size_t> estimate_memory(const Files& files, const Format& format) {
  double values = 0;
  for (const std::filesystem::path& path : files) {
    if (File::is_pipe(path)) return std::nullopt;
    const std::unique_ptr<Source> source = Source::open(path, format);
    const Outline& outline = source->outline();
    Plan plan = choose_columns(outline.header, {.format = format});
    plan.fields.back().role = Role::feature;  // Any column may be the target.
    const Block head = guess_plan(*source, plan);
    if (head.rows == 0) continue;
    const double heads = static_cast<double>(outline.body.limit - outline.body.begin) /
                         static_cast<double>(head.end - head.begin);
    values += heads * static_cast<double>(head.rows * plan.encoded_width());
  }
  return static_cast<std::size_t>(values) * sizeof(T);
}

template Table<float> read_table(const Files&, const ReadOptions&);
template Table<double> read_table(const Files&, const ReadOptions&);
template std::optional<std::size_t> estimate_memory<float>(const Files&, const Format&);
template std::optional<std::size_t> estimate_memory<double>(const Files&, const Format&);

}  // namespace descent::io
