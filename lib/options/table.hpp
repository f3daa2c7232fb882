#pragma once

#include <descent/options.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/constant.hpp"

// The one list of the members of Options. Validation, checkpoints, the C interface and the command
// line all read it.

namespace descent::detail {

/// An option that is one of several named alternatives, each of which may have constants.
class Choice {
 public:
  /// The alternatives that a user may ask for by name.
  [[nodiscard]] virtual std::vector<std::string_view> names() const = 0;

  /// Empty if the option is unset.
  [[nodiscard]] virtual std::string_view chosen(const Options& options) const = 0;

  /// Picks an alternative, with its constants at their defaults. False if none has that name.
  virtual bool choose(Options& options, std::string_view name) const = 0;

  /// The constants of the chosen alternative.
  virtual void for_each_constant(Options& options, VisitConstant visit) const = 0;

  /// The constants of the named one, at their defaults. They last only for the visit.
  void for_each_default(std::string_view name, VisitConstant visit) const;

 protected:
  ~Choice() = default;
};

/// How to reach a member of Options: exactly one of the two is set.
struct Member {
  ValuePointer (*value)(Options&) = nullptr;
  const Choice* choice = nullptr;
};

/// Where an option belongs in a list of them. `constant` is for the rules' constants, and `stream`
/// for Online alone.
enum class Topic { objective, method, constant, stopping, machine, output, stream };

struct Option {
  std::string_view name;  ///< The member's own, and part of the checkpoint format.
  Member member;
  Topic topic;
  std::string_view help;  ///< A phrase, without the default. For a bool, what true does.
  Range range = any_number;
  bool may_change_on_resume = false;   ///< True if no later update depends on it.
  std::string_view flag{};             ///< For the command line, if not its name.
  std::string_view constant_prefix{};  ///< What messages put before the names of its constants.

  /// Null for a plain option.
  [[nodiscard]] const Choice* choice() const { return member.choice; }

  /// A plain option's value, or the constants of what is chosen. It does not allocate.
  void for_each_value(Options& options, VisitConstant visit) const;

  /// The same, for a visit that only reads.
  void for_each_value(const Options& options, VisitConstant visit) const;

  /// Such a value's name among all the options: "l2", or "optimizer.beta1".
  [[nodiscard]] std::string full_name(const NamedConstant& value) const;
};

/// In the order in which they are listed and applied.
std::span<const Option> option_table();

}  // namespace descent::detail
