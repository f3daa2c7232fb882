# Cross-compiles with Debian's g++-aarch64-linux-gnu, and runs what it builds under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

# The host's Catch2 library cannot be linked here, so it is built from its header or its release.
set(CMAKE_DISABLE_FIND_PACKAGE_Catch2 ON)
set(CMAKE_PROJECT_descent_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/CatchFromHeader.cmake)
