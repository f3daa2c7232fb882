#include "training/watch.hpp"

#include <unistd.h>

#include <cmath>
#include <descent/error.hpp>
#include <descent/io/text.hpp>
#include <iostream>

#include "system/process.hpp"
#include "text.hpp"

namespace descent::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

Watch::Watch(const Job& job, std::string label)
    : job_(job), label_(std::move(label)), on_terminal_(job.leads() && isatty(STDERR_FILENO) != 0) {
  catch_interrupt();
}

Watch::~Watch() { clear_progress(); }

void Watch::save_every(double seconds, std::function<void()> save) {
  save_interval_ = Seconds(seconds);
  if (job_.leads()) save_ = std::move(save);
}

bool Watch::proceed(const Epoch& epoch) {
  if (on_terminal_) show_progress(epoch);
  if (save_) save_if_due(epoch);
  return true;
}

void Watch::show_progress(const Epoch& epoch) {
  if (Clock::now() - last_shown_ < Seconds(0.2)) return;
  last_shown_ = Clock::now();
  line_shown_ = true;
  std::cerr << erase_line + abbreviated(io::printable(label_), 24) + "epoch " +
                   std::to_string(epoch.epoch) + ", objective " + plain_number(epoch.objective) +
                   ", " + duration_text(epoch.seconds);
}

void Watch::clear_progress() {
  if (line_shown_) std::cerr << erase_line;
  line_shown_ = false;
}

void Watch::save_if_due(const Epoch& epoch) {
  if (!std::isfinite(epoch.objective)) return;
  if (last_saved_ && Clock::now() - *last_saved_ < save_interval_) return;
  try {
    save_();
  } catch (const Error& error) {
    // Ending the run would lose the very work that the checkpoint is there to keep.
    clear_progress();
    job_.notice(std::string("no checkpoint this time, but training goes on: ") + error.what());
    save_interval_ = std::max(save_interval_, Seconds(10));
  }
  last_saved_ = Clock::now();
}

}  // namespace descent::cli
