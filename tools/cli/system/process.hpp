#pragma once

namespace descent::cli {

/// Makes a closed pipe, a closed standard stream or a limit on file size a failed write, which
/// gets a message, and no longer a silent death or a write to some other file.
void prepare_process();

/// From now on the first Ctrl-C only sets interrupted(). The second ends the process.
void catch_interrupt();

[[nodiscard]] bool interrupted();

}  // namespace descent::cli
