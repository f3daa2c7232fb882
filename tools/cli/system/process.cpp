#include "system/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <string_view>

namespace descent::cli {
namespace {

std::atomic<bool> interrupt_seen = false;

void on_interrupt(int /*signal*/) {
  interrupt_seen = true;
  const int saved = errno;
  constexpr std::string_view message = "\ndescent: stopping; Ctrl-C again quits without saving\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  errno = saved;
}

}  // namespace

void prepare_process() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The next file opened would take a closed stream's number. These stand in, and refuse its use.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) == -1)
      open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void catch_interrupt() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
}

bool interrupted() { return interrupt_seen; }

}  // namespace descent::cli
