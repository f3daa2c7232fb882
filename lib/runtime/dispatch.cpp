#include "runtime/dispatch.hpp"

#include <array>
#include <cstdlib>
#include <descent/error.hpp>
#include <descent/machine.hpp>
#include <string>

namespace descent {
namespace detail {

std::span<const KernelTable* const> supported_tables() {
#ifdef __x86_64__
  static constexpr std::array tables{&sse2_kernels, &avx2_kernels, &avx512_kernels};
  __builtin_cpu_init();  // The caller may be a static initialiser.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f");
  return std::span(tables).first(!avx2 ? 1 : !avx512 ? 2 : 3);
#else
  static constexpr std::array tables{&neon_kernels};
  return tables;
#endif
}

const KernelTable& choose_table(const char* name) {
  const auto tables = supported_tables();
  if (name == nullptr || *name == '\0') return *tables.back();
  std::string choices;
  for (const KernelTable* table : tables) {
    if (std::string_view(table->name) == name) return *table;
    choices += (choices.empty() ? "" : ", ") + std::string(table->name);
  }
  throw Error("DESCENT_ISA is '" + std::string(name) +
              "'; it must be an instruction set that this CPU runs: " + choices);
}

const KernelTable& active_table() {
  static const KernelTable& table = choose_table(std::getenv("DESCENT_ISA"));
  return table;
}

}  // namespace detail

std::string_view version() noexcept { return DESCENT_VERSION; }

std::vector<std::string_view> instruction_sets() {
  std::vector<std::string_view> names;
  for (const detail::KernelTable* table : detail::supported_tables()) {
    names.emplace_back(table->name);
  }
  return names;
}

std::string_view instruction_set() { return detail::active_table().name; }

}  // namespace descent
