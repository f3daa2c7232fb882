# descent_require(name) makes a dependency's targets available.
macro(descent_require name)
  find_package(${name} REQUIRED)
endmacro()
