# Builds Catch2 2 from its one header, for a cross build.
find_file(DESCENT_CATCH_HEADER catch2/catch.hpp)
if(DESCENT_CATCH_HEADER)
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT
    "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main STATIC EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/catch_main.cpp)
  add_library(Catch2::Catch2WithMain ALIAS catch_main)
  target_compile_features(catch_main PUBLIC cxx_std_23)
  target_compile_options(catch_main PRIVATE -O0)
endif()
