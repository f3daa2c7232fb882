#include "runtime/dispatch.hpp"

#include "support/examples.hpp"
#include "support/process.hpp"

namespace descent::test {
namespace {

TEST_CASE("a table is chosen by its name, and the widest by default") {
  const auto tables = detail::supported_tables();
  REQUIRE(instruction_sets().size() == tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    CHECK(&detail::choose_table(tables[i]->name) == tables[i]);
    CHECK(instruction_sets()[i] == std::string_view(tables[i]->name));
    CHECK(tables[i]->for_float.lanes == size_t{4} << i);
    CHECK(tables[i]->for_double.lanes == size_t{2} << i);
  }
  CHECK(&detail::choose_table(nullptr) == tables.back());
  CHECK(&detail::choose_table("") == tables.back());
}

TEST_CASE("an instruction set that is unknown or that the CPU lacks is an error") {
  const auto available = instruction_sets();
  for (const std::string name : {"sse2", "avx2", "avx512", "neon", "avx", "fastest"}) {
    if (std::ranges::contains(available, name)) continue;
    check_refused("DESCENT_ISA is '" + name + "'", [&] { detail::choose_table(name.c_str()); });
    check_refused(std::string(available.back()), [&] { detail::choose_table(name.c_str()); });
  }
}

TEST_CASE("DESCENT_ISA forces an instruction set", "[native]") {
  if (child_message() == nullptr) {
    for (const std::string_view name : instruction_sets()) {
      CHECK(run_again(std::string(name), "DESCENT_ISA=" + std::string(name)));
    }
    CHECK(run_again("unknown", "DESCENT_ISA=unknown"));
  } else if (std::string(child_message()) == "unknown") {
    const auto set = example(10, 2);
    check_refused("DESCENT_ISA", [&] { (void)fit(set.data()); });
  } else {
    CHECK(std::string(instruction_set()) == child_message());
  }
}

}  // namespace
}  // namespace descent::test
