#include "training/problem.hpp"

#include <algorithm>
#include <memory>

#include "io/strings.hpp"
#include "system/limits.hpp"
#include "system/process.hpp"
#include "text.hpp"
#include "training/classes.hpp"

namespace descent::cli {

template <Real T>
Problem<T>::Problem(const TrainingSettings& settings, const Options& options, bool stochastic,
                    const Job& job)
    : Problem(store_table<T>(settings, options, stochastic, job), settings, options, job) {
  // A bad row among these would otherwise show only after training.
  for (const Role role : {Role::validation, Role::test}) {
    if (has(role)) check(role);
  }
  check_classes(options);
}

template <Real T>
Problem<T>::Problem(StoredTable<T> table, const TrainingSettings& settings, const Options& options,
                    const Job& job)
    : job_(job),
      threads_(options.threads),
      description_(std::visit([](const io::Description& read) { return read; }, table)),
      loss_(with_classes(options.loss, description_.schema)),
      first_row_(job.sum_before(description_.rows)),
      holdout_(settings.holdout, description_.total_rows, options.seed) {
  for (const io::Notice& notice : description_.notices) job.notice(notice.text);
  require_room_for(description_.schema.feature_count(), outputs_of(loss_), threads_, job);
  job.together([&] { std::visit([this](auto& stored) { this->divide(stored); }, table); });
}

template <Real T>
void Problem<T>::keep(Role role, Dataset<T> rows) {
  const Data<T> data = part(role).rows.emplace(std::move(rows)).data();
  part(role).source = {data.columns(), [data](std::size_t chunk) {
                         return chunk == 0 ? std::optional(data) : std::nullopt;
                       }};
}

template <Real T>
void Problem<T>::divide(io::Table<T>& table) {
  if (!has(Role::validation) && !has(Role::test)) {
    return keep(Role::training, std::move(table.dataset));
  }
  for (const Role role : {Role::training, Role::validation, Role::test}) {
    keep(role, take_rows(table.dataset.data(), holdout_.rows_with(role, first_row_, table.rows)));
  }
}

template <Real T>
void Problem<T>::divide(io::TableStream<T>& stream) {
  // The thread that reads ahead needs a core, or the others spin while they wait for each other.
  if (threads_ > 1 && threads_ >= usable_threads(job_, 0)) --threads_;
  if (!has(Role::validation) && !has(Role::test)) {
    part(Role::training).source = stream.source;
    return;
  }
  for (const Role role : {Role::training, Role::test}) {
    part(role).source = filtered(stream.source, role);
  }
  if (!has(Role::validation)) return;

  const std::size_t rows = holdout_.count_with(Role::validation, first_row_, stream.rows);
  const double bytes = static_cast<double>(stream.bytes) * static_cast<double>(rows) /
                       static_cast<double>(std::max<std::size_t>(stream.rows, 1));
  if (const double left = memory_left(job_, threads_); bytes > left / 2) {
    throw Error("validation rows are kept in memory, and these need " + size_text(bytes) +
                " of the " + size_text(left) + " that is free; lower --validation-fraction");
  }
  keep(Role::validation, gather(filtered(stream.source, Role::validation), rows));
}

template <Real T>
RowSource<T> Problem<T>::filtered(const RowSource<T>& source, Role role) {
  struct State {
    std::vector<std::size_t> starts;  // Of the chunks seen so far; the first pass goes in order.
    Dataset<T> rows;
  };
  const auto state = std::make_shared<State>(State{{first_row_}, {}});
  const auto read = [this, source, role, state](std::size_t chunk) -> std::optional<Data<T>> {
    const std::optional<Data<T>> all = source.read(chunk);
    if (!all) return all;
    const std::size_t first = state->starts.at(chunk);
    if (chunk + 1 == state->starts.size()) state->starts.push_back(first + all->rows());
    state->rows = take_rows(*all, holdout_.rows_with(role, first, all->rows()));
    return state->rows.data();
  };
  return {source.columns, read, source.prefetch};
}

template <Real T>
Trainer<T> Problem<T>::start(Options options, Hooks<T> hooks) {
  options.threads = threads_;
  hooks.cluster = job_.cluster;
  const Part& training = part(Role::training);
  try {
    return training.rows ? Trainer<T>(training.rows->data(), options, std::move(hooks))
                         : Trainer<T>(training.source, options, std::move(hooks));
  } catch (const Error& error) {
    // Between ranks an error loses its place, so the rank that has the row looks for it again.
    if (job_.cluster != nullptr) check(Role::training);
    throw explained(error, Role::training, 0);
  }
}

template <Real T>
Trainer<T> Problem<T>::trainer(const Options& options, Hooks<T> hooks) {
  const std::optional<Dataset<T>>& validation = part(Role::validation).rows;
  if (validation && has(Role::validation)) hooks.validation = validation->data();
  return start(options, std::move(hooks));
}

template <Real T>
Result<T> Problem<T>::solve(const Options& options) {
  return start({.loss = options.loss,
                .l1 = options.l1,
                .l2 = options.l2,
                .intercept = options.intercept,
                .penalty_factors = options.penalty_factors,
                .penalty_units = options.penalty_units,
                .lower = options.lower,
                .upper = options.upper,
                .class_weights = options.class_weights},
               {.cancelled = interrupted})
      .run();
}

template <Real T>
Scorer<T> Problem<T>::scan(const Model<T>& model, Role role,
                           const std::function<void(const Data<T>&)>& also) {
  Scorer<T> scorer(model, threads_);
  job_.together([&] {
    for_each_chunk(part(role).source, [&](const Data<T>& chunk, std::size_t rows_before) {
      try {
        scorer.add(chunk);
      } catch (const Error& error) {
        throw explained(error, role, rows_before);
      }
      if (also) also(chunk);
    });
  });
  return scorer;
}

template <Real T>
Metrics Problem<T>::score(const Model<T>& model, Role role,
                          const std::function<void(const Data<T>&)>& also) {
  return scan(model, role, also).metrics(job_.cluster);
}

template <Real T>
void Problem<T>::check(Role role) {
  const std::size_t outputs = outputs_of(loss_);
  const Model<T> zero{std::vector<T>(outputs * description_.schema.feature_count()), 0, loss_,
                      std::vector<T>(outputs > 1 ? outputs : 0)};
  const Scorer<T> scorer = scan(zero, role, {});
  if (role == Role::training) return;
  try {
    static_cast<void>(scorer.metrics(job_.cluster));
  } catch (const Error& error) {
    throw Error(std::string("among the held-out rows, ") + error.what());
  }
}

// The library would name such a class by its number.
template <Real T>
void Problem<T>::check_classes(const Options& options) {
  const io::Schema& schema = description_.schema;
  const std::vector<std::string>& labels = schema.target.categories;
  const bool held_out = has(Role::validation) || has(Role::test);
  const bool needs_all = outputs_of(loss_) > 1 || options.class_weights != ClassWeights::equal;
  if (labels.empty() || !(held_out || (needs_all && schema.weights))) return;

  std::vector<double> present(labels.size());
  job_.together([&] {
    for_each_chunk(part(Role::training).source, [&](const Data<T>& chunk, std::size_t /*before*/) {
      for (std::size_t i = 0; i < chunk.rows(); ++i) {
        if (chunk.weights.empty() || chunk.weights[i] != 0)
          present.at(static_cast<std::size_t>(chunk.targets[i])) = 1;
      }
    });
  });
  if (job_.cluster != nullptr) job_.cluster->max(present);
  const auto absent = static_cast<std::size_t>(std::ranges::count(present, 0));
  if (absent == 0) return;

  const std::string text =
      std::string("no training row") + (schema.weights ? " with weight" : "") + " has the class " +
      io::quote(labels[std::ranges::find(present, 0) - present.begin()]) +
      (absent > 1 ? ", nor " + counted(absent - 1, "other") : "") +
      (held_out ? "; hold out fewer rows or other ones (--seed), or remove that class's rows"
                : "; remove that class's rows, or give them weight");
  if (needs_all) throw Error(text);
  job_.notice(text);
  description_.notices.push_back(
      {io::Notice::Kind::absent_class, schema.target.name, absent, text});
}

template <Real T>
Error Problem<T>::explained(const Error& error, Role role, std::size_t rows_before) {
  Place place = error.place();
  if (!place.row && !place.column) return error;
  if (place.row) place.row = holdout_.find(role, first_row_, rows_before + *place.row);
  return Error(description_.explain(Error(place, error.cause())));
}

template class Problem<float>;
template class Problem<double>;

}  // namespace descent::cli
