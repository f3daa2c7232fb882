# Cross-compiles with Clang, and runs what it builds under qemu-user. The environment variable
# DESCENT_ARM_PREFIX names a conda-forge prefix that holds the target's libraries.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(DESCENT_ARM_PREFIX $ENV{DESCENT_ARM_PREFIX} CACHE PATH "The prefix of the libraries for Arm")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES DESCENT_ARM_PREFIX)
set(triple aarch64-conda-linux-gnu)
set(sysroot ${DESCENT_ARM_PREFIX}/${triple}/sysroot)

set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET ${triple})
  set(CMAKE_${language}_COMPILER_EXTERNAL_TOOLCHAIN ${DESCENT_ARM_PREFIX})
  # The host's headers come last, for the header-only dependencies.
  set(CMAKE_${language}_FLAGS_INIT "--sysroot=${sysroot} -idirafter /usr/include")
endforeach()
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -static-libstdc++ -static-libgcc")
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${sysroot})

# The host's Catch2 library cannot be linked here, so it is built from its header or its release.
set(CMAKE_DISABLE_FIND_PACKAGE_Catch2 ON)
set(CMAKE_PROJECT_descent_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/CatchFromHeader.cmake)
