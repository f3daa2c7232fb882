add_library(descent STATIC
  runtime/cluster.cpp runtime/dispatch.cpp runtime/error.cpp runtime/memory.cpp runtime/slices.cpp
  runtime/threads.cpp
  data/checks.cpp data/datasets.cpp data/examples.cpp data/feed.cpp data/matrix.cpp
  data/products.cpp data/rows.cpp data/sampling.cpp data/scaling.cpp data/scatter.cpp
  data/survey.cpp data/widen.cpp
  train/archive.cpp train/evaluator.cpp train/loop.cpp train/metrics.cpp train/model.cpp
  train/names.cpp train/objective.cpp train/online.cpp train/options.cpp train/pool.cpp
  train/problem.cpp train/rates.cpp train/rule.cpp train/rule_method.cpp train/running_scale.cpp
  train/stepper.cpp train/tuner.cpp
  solve/auto_method.cpp solve/basis.cpp solve/cholesky.cpp solve/hessian.cpp solve/lasso.cpp solve/line_search.cpp
  solve/secants.cpp solve/solver.cpp
  fit/minimize.cpp fit/monitor.cpp fit/trainer.cpp)
add_library(descent::descent ALIAS descent)
descent_target(descent)
target_compile_features(descent PUBLIC cxx_std_20)
target_include_directories(descent PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(descent PRIVATE DESCENT_VERSION="${PROJECT_VERSION}")
add_subdirectory(kernels)

if(DESCENT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(descent PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()
