#include "runtime/archive.hpp"

#include <algorithm>
#include <descent/error.hpp>
#include <string>

namespace descent::detail {

void Archive::write(Fields& fields, Transfer transfer) {
  Archive writer(Mode::write, nullptr, &fields);
  transfer(writer);
}

void Archive::read(const Fields& fields, Transfer transfer) {
  for (const Mode mode : {Mode::check, Mode::read}) {
    Archive reader(mode, &fields, nullptr);
    transfer(reader);
  }
}

void Archive::within(std::string_view prefix, Transfer transfer) {
  prefix_ += prefix;
  transfer(*this);
  prefix_.resize(prefix_.size() - prefix.size());
}

void Archive::carry(std::string_view own_name, Slot slot, bool assign) {
  const std::string name = prefix_ + std::string(own_name);
  if (mode_ == Mode::write) return output_->add(name, slot.type, slot.bytes);
  const std::optional<Field> saved = input_->find(name);
  const bool found = saved && saved->type == slot.type;
  if (found && saved->value.size() == slot.bytes.size()) {
    if (assign) std::ranges::copy(saved->value, slot.bytes.begin());
  } else if (mode_ == Mode::probe) {
    all_fit_ = false;
  } else {
    require_same(!found, "sizes");
    throw Error(std::string("the checkpoint is damaged: it lacks ").append(name));
  }
}

void Archive::bounded(std::string_view name, std::uint64_t& value, std::uint64_t limit) {
  const std::uint64_t saved = exchange(name, value);
  require_intact(saved < limit);
  if (mode_ == Mode::read) value = saved;
}

void Archive::optional(bool& present, Transfer transfer) {
  if (mode_ == Mode::write) {
    if (present) transfer(*this);
    return;
  }
  Archive probe(Mode::probe, input_, nullptr);
  probe.within(prefix_, transfer);
  if (mode_ != Mode::read) return;
  present = probe.all_fit_;
  if (present) transfer(*this);
}

void Archive::require_same(bool same, std::string_view what) {
  if (!same) throw Error("the checkpoint is for other " + std::string(what));
}

}  // namespace descent::detail
