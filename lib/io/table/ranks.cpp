#include "io/table/ranks.hpp"

#include <cstring>
#include <type_traits>

namespace descent::io {
namespace {

// A value as bytes. One list of members serves both directions.
class Message {
 public:
  template <class Value>
  static void broadcast(Cluster& cluster, std::size_t sender, std::size_t length, Value& value) {
    Message message;
    if (cluster.rank() == sender) message.transfer(value);
    message.bytes_.resize(length);
    cluster.broadcast(message.bytes_, sender);
    message.next_ = 0;
    message.receiving_ = true;
    message.transfer(value);
  }

  template <class Value>
  static double length(Value& value) {
    Message message;
    message.transfer(value);
    return static_cast<double>(message.bytes_.size());
  }

 private:
  template <class... Values>
  void each(Values&... values) {
    (transfer(values), ...);
  }

  template <class Value>
  void transfer(Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value>) {
      if (receiving_) {
        std::memcpy(&value, &bytes_[next_], sizeof value);
      } else {
        bytes_.resize(next_ + sizeof value);
        std::memcpy(&bytes_[next_], &value, sizeof value);
      }
      next_ += sizeof value;
    } else {
      std::size_t size = value.size();
      transfer(size);
      value.resize(size);
      for (auto& element : value) transfer(element);
    }
  }

  void transfer(Header& header) {
    each(header.names, header.named, header.row_names, header.pairs);
  }
  void transfer(Location& location) { each(location.file, location.position); }
  void transfer(TypeCount& seen) { each(seen.type, seen.count, seen.first, seen.example); }
  void transfer(Level& level) { each(level.value, level.count, level.usable, level.first); }

  void transfer(ColumnProfile& column) {
    each(column.missing, column.sum, column.fractional, column.type_counts, column.levels,
         column.many_levels, column.distinct.hashes, column.low, column.high, column.rounding);
  }

  void transfer(Profile& profile) {
    each(profile.rows, profile.usable, profile.blank_lines, profile.title_lines, profile.columns,
         profile.index_limit, profile.has_index_zero, profile.valued, profile.last,
         profile.last_values, profile.last_says_total);
  }

  std::vector<std::byte> bytes_;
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
    all.merge(plan, part);
  }
  profile = std::move(all);
}

}  // namespace descent::io
