#include "io/table/prefetcher.hpp"

#include <algorithm>
#include <utility>

namespace descent::io {

Prefetcher::Prefetcher(std::size_t chunks, std::function<void(std::size_t, std::size_t)> load)
    : chunks_(chunks), load_(std::move(load)) {}

Prefetcher::~Prefetcher() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

// The slot in that state with the lowest chunk.
Prefetcher::Slot* Prefetcher::find(State state) {
  Slot* found = nullptr;
  for (Slot& slot : slots_) {
    if (slot.state == state && (found == nullptr || slot.chunk < found->chunk)) found = &slot;
  }
  return found;
}

Prefetcher::Slot* Prefetcher::holding(std::size_t chunk) {
  for (Slot& slot : slots_) {
    if (slot.state != State::free && slot.chunk == chunk) return &slot;
  }
  return nullptr;
}

void Prefetcher::fill(Slot& slot, std::unique_lock<std::mutex>& lock) {
  slot.state = State::loading;
  lock.unlock();
  try {
    slot.failure = nullptr;
    load_(slot.chunk, static_cast<std::size_t>(&slot - slots_.data()));
  } catch (...) {
    slot.failure = std::current_exception();
  }
  lock.lock();
  slot.state = State::ready;
}

void Prefetcher::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return stopping_ || find(State::wanted) != nullptr; });
    if (stopping_) return;
    fill(*find(State::wanted), lock);
    changed_.notify_all();
  }
}

std::size_t Prefetcher::take(std::size_t chunk) {
  std::unique_lock lock(mutex_);
  if (Slot* previous = find(State::taken)) previous->state = State::free;
  Slot* slot = holding(chunk);
  if (slot == nullptr) {
    // What was read ahead is of no use. Only one slot can be loading, so others are now free.
    for (Slot& other : slots_) {
      if (other.state != State::loading) other.state = State::free;
    }
    slot = find(State::free);
    *slot = {State::wanted, chunk};
  }
  // Waiting would waste this thread, so it loads what the other has not come to.
  if (slot->state == State::wanted) fill(*slot, lock);
  while (slot->state != State::ready) {
    if (Slot* later = find(State::wanted)) {
      fill(*later, lock);
    } else {
      changed_.wait(lock);
    }
  }
  slot->state = State::taken;
  if (slot->failure) std::rethrow_exception(slot->failure);
  return static_cast<std::size_t>(slot - slots_.data());
}

void Prefetcher::expect(std::size_t chunk) {
  if (chunk >= chunks_) return;
  {
    const std::scoped_lock lock(mutex_);
    const Slot* current = find(State::taken);
    const bool in_order = current != nullptr && current->chunk + 1 == chunk;
    const std::size_t limit = std::min(chunks_, chunk + (in_order ? slots - 1 : 1));
    for (Slot& slot : slots_) {
      const bool idle = slot.state == State::wanted || slot.state == State::ready;
      if (idle && (slot.chunk < chunk || slot.chunk >= limit)) slot.state = State::free;
    }
    for (; chunk < limit; ++chunk) {
      Slot* slot = find(State::free);
      if (slot != nullptr && holding(chunk) == nullptr) *slot = {State::wanted, chunk};
    }
  }
  if (!thread_.joinable()) thread_ = std::thread(&Prefetcher::work, this);
  changed_.notify_all();
}

}  // namespace descent::io
