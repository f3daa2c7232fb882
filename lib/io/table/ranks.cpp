#include "io/table/ranks.hpp"

#include <type_traits>

namespace descent::io {
namespace {

// A cluster only sums doubles, so a value travels as doubles to which the other ranks add zeros.
// Sizes and positions are below 2^53, and so exact. One list of members serves both directions.
class Message {
 public:
  template <class Value>
  static void broadcast(Cluster& cluster, std::size_t sender, std::size_t length, Value& value) {
    Message message;
    if (cluster.rank() == sender) message.transfer(value);
    message.numbers_.resize(length);
    cluster.sum(message.numbers_);
    message.receiving_ = true;
    message.transfer(value);
  }

  template <class Value>
  static double length(Value& value) {
    Message message;
    message.transfer(value);
    return static_cast<double>(message.numbers_.size());
  }

 private:
  template <class... Values>
  void each(Values&... values) {
    (transfer(values), ...);
  }

  template <class Value>
  void transfer(Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      auto number = static_cast<int>(value);
      transfer(number);
      value = static_cast<Value>(number);
    } else if constexpr (!std::is_arithmetic_v<Value>) {
      std::size_t size = value.size();
      transfer(size);
      value.resize(size);
      for (auto& element : value) transfer(element);
    } else if (receiving_) {
      value = static_cast<Value>(numbers_[next_++]);
    } else {
      numbers_.push_back(static_cast<double>(value));
    }
  }

  void transfer(Header& header) { each(header.names, header.named, header.row_names); }
  void transfer(Location& location) { each(location.file, location.position); }
  void transfer(TypeCount& seen) { each(seen.type, seen.count, seen.first, seen.example); }
  void transfer(Level& level) { each(level.value, level.count, level.usable, level.first); }

  void transfer(ColumnProfile& column) {
    each(column.missing, column.sum, column.fractional, column.type_counts, column.levels,
         column.many_levels, column.low, column.high, column.rounding);
  }

  void transfer(Profile& profile) {
    each(profile.rows, profile.usable, profile.blank_lines, profile.title_lines, profile.columns,
         profile.last, profile.last_values, profile.last_says_total);
  }

  std::vector<double> numbers_;
  std::size_t next_ = 0;
  bool receiving_ = false;
};

}  // namespace

void Ranks::together(const std::function<void()>& work) const {
  if (cluster_ == nullptr) return work();
  cluster_->together(work);
}

std::vector<double> Ranks::gather(double value) const {
  std::vector<double> values(size());
  values[rank()] = value;
  if (cluster_ != nullptr) cluster_->sum(values);
  return values;
}

void Ranks::share(Header& header) const {
  if (cluster_ == nullptr) return;
  const auto length = static_cast<std::size_t>(gather(Message::length(header)).front());
  Message::broadcast(*cluster_, 0, length, header);
}

void Ranks::merge(const Plan& plan, Profile& profile) const {
  if (cluster_ == nullptr) return;
  const std::vector<double> lengths = gather(Message::length(profile));
  Profile all(plan);
  for (std::size_t sender = 0; sender < size(); ++sender) {
    Profile part = sender == rank() ? profile : Profile(plan);
    Message::broadcast(*cluster_, sender, static_cast<std::size_t>(lengths[sender]), part);
    all.merge(part);
  }
  profile = std::move(all);
}

}  // namespace descent::io
