#include "runtime/team_budget.hpp"

#include "support/catch.hpp"

namespace descent::test {
namespace {

constexpr double millisecond = 1e-3;
constexpr std::size_t millisecond_of_work = 32'000'000;

struct Outcome {
  double seconds = 0;
  int teams = 0;
};

/// Runs jobs of a millisecond, which take a team `team_seconds`.
Outcome run_jobs(detail::TeamBudget& budget, int jobs, double team_seconds) {
  Outcome outcome;
  for (int job = 0; job < jobs; ++job) {
    const bool team = budget.allows(millisecond_of_work);
    if (team) budget.record(millisecond - team_seconds);
    outcome.seconds += team ? team_seconds : millisecond;
    outcome.teams += team ? 1 : 0;
  }
  return outcome;
}

TEST_CASE("a small first job starts no team, and a large one does") {
  CHECK_FALSE(detail::TeamBudget().allows(millisecond_of_work));
  CHECK(detail::TeamBudget().allows(10 * millisecond_of_work));
}

TEST_CASE("teams that help are kept, through a rare stall too") {
  detail::TeamBudget budget;
  CHECK(run_jobs(budget, 100, millisecond / 2).teams >= 96);
  CHECK(run_jobs(budget, 1, 10 * millisecond).teams == 1);
  CHECK(run_jobs(budget, 100, millisecond / 2).teams == 100);
}

TEST_CASE("teams that stall cost a small share of the time, and return when the cores are free") {
  detail::TeamBudget budget;
  run_jobs(budget, 10'000, millisecond / 2);
  const double stall = GENERATE(2, 5, 9) * millisecond;
  CHECK(run_jobs(budget, 2000, stall).seconds < 1.1 * 2000 * millisecond);
  CHECK(run_jobs(budget, 2000, millisecond / 2).teams > 1600);
}

TEST_CASE("a long pause of the whole process is soon forgotten") {
  detail::TeamBudget budget;
  budget.record(-3600);
  CHECK(run_jobs(budget, 1000, millisecond / 2).teams > 850);
}

}  // namespace
}  // namespace descent::test
