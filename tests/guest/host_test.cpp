#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <cfenv>
#include <cstdio>
#include <thread>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "support/examples.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace descent::test {
namespace {

/// Uses each part of the library, on work large enough for threads, and returns what came out.
std::vector<double> exercise(size_t threads) {
  static const auto set = example(12'000, 8, Logistic{});
  std::vector<double> numbers;
  const auto keep = [&](const auto& model) {
    for (const double value : theta_of(model)) numbers.push_back(value);
  };
  for (Options options : {Options{.loss = Logistic{}}, epochs_of(2, Adam{}, 8000),
                          epochs_of(50, Sgd{}, full_batch, 1e3)}) {
    options.threads = threads;
    const auto result = fit(set.data(), options);
    keep(result.model);
    numbers.push_back(result.model.predict(set.features.view(), threads).back());
    numbers.push_back(evaluate(result.model, set.data(), threads).loss);
  }
  Online<double> online(8);
  online.update(set.data());
  keep(online.model());

  std::vector<double> parameters(12'000);
  Stepper<double>(Adam{}, parameters.size(), threads).step(parameters, set.targets, 0.1);
  numbers.push_back(parameters.back());
  numbers.push_back(error_from([] { (void)fit(Data<double>{}); }).what()[0]);
  return numbers;
}

TEST_CASE("the library prints nothing") {
  const Scratch folder;
  const auto path = folder.write("");
  const int file = open(path.c_str(), O_WRONLY);
  REQUIRE(file >= 0);
  std::fflush(nullptr);
  const std::array<int, 2> saved{dup(STDOUT_FILENO), dup(STDERR_FILENO)};
  dup2(file, STDOUT_FILENO);
  dup2(file, STDERR_FILENO);
  exercise(2);
  std::fflush(nullptr);
  dup2(saved[0], STDOUT_FILENO);
  dup2(saved[1], STDERR_FILENO);
  for (const int descriptor : {file, saved[0], saved[1]}) close(descriptor);
  CHECK(contents(path).empty());
}

/// Rounding, flushing to zero and traps, without the flags that any arithmetic sets.
unsigned floating_point_mode() {
  std::fenv_t environment;
  std::fegetenv(&environment);
#ifdef __x86_64__
  return environment.__mxcsr & ~0x3fU;
#else
  return environment.__fpcr;
#endif
}

TEST_CASE("the floating-point mode is left alone") {
  for (const int rounding : {FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(rounding);
    const unsigned before = floating_point_mode();
    exercise(rounding == FE_TONEAREST ? 2 : 1);  // A new thread would inherit the odd mode.
    CHECK(floating_point_mode() == before);
  }
}

TEST_CASE("separate objects work from separate threads") {
  const std::vector<double> alone = exercise(1);
  std::vector<std::vector<double>> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    threads.emplace_back([&, i] { results[i] = exercise(i); });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(results == std::vector(results.size(), alone));
}

TEST_CASE("threads work after fork, in the child and in its parent", "[native]") {
  const std::vector<double> before = exercise(2);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // It would hang, not fail.
    _exit(exercise(2) == before ? 0 : 1);
  }
  CHECK(succeeded(child));
  CHECK(exercise(2) == before);
}

TEST_CASE("the default thread count respects the affinity and OMP_NUM_THREADS", "[native]") {
  if (child_message() != nullptr) {
    const auto set = example(10, 1);
    CHECK(default_threads() == 1);
    CHECK(fit(set.data()).threads == 1);
    return;
  }
  CHECK(run_again("limited", "OMP_NUM_THREADS=1"));

  cpu_set_t before;
  REQUIRE(sched_getaffinity(0, sizeof(before), &before) == 0);
  CHECK(default_threads() <= static_cast<size_t>(CPU_COUNT(&before)));
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
  CHECK(run_again("pinned", "OMP_NUM_THREADS=8"));
  sched_setaffinity(0, sizeof(before), &before);
}

#ifdef _OPENMP

TEST_CASE("the caller's OpenMP settings are left alone") {
  const auto settings = [] {
    omp_sched_t kind{};
    int chunk = 0;
    omp_get_schedule(&kind, &chunk);
    return std::vector<int>{omp_get_max_threads(), omp_get_dynamic(), omp_get_max_active_levels(),
                            static_cast<int>(kind), chunk};
  };
  const std::vector<double> alone = exercise(1);
  const std::vector<int> original = settings();
  omp_set_num_threads(7);
  omp_set_dynamic(1);  // So teams may also be smaller than the library asks for.
  const std::vector<int> before = settings();
  CHECK(exercise(0) == alone);
  CHECK(exercise(3) == alone);
  CHECK(settings() == before);
  omp_set_num_threads(original[0]);
  omp_set_dynamic(original[1]);
}

TEST_CASE("separate objects work inside the caller's parallel region, nested or not") {
  const std::vector<double> alone = exercise(1);
  const int original = omp_get_max_active_levels();
  for (const int levels : {1, 2}) {
    omp_set_max_active_levels(levels);
    std::vector<std::vector<double>> results(3);
#pragma omp parallel for num_threads(3)
    for (size_t i = 0; i < results.size(); ++i) results[i] = exercise(i);
    CHECK(results == std::vector(results.size(), alone));
  }
  omp_set_max_active_levels(original);
}

#endif

}  // namespace
}  // namespace descent::test
