#include <array>
#include <descent/descent.hpp>
#include <string>
#include <vector>

#include "fuzz/fuzz.hpp"
#include "support/bytes.hpp"

namespace {

using namespace descent;
using Bytes = std::vector<std::byte>;

constexpr std::size_t seal_bytes = 8;

// Overwrites a real checkpoint with (offset, offset, value) triples, cuts or extends it by what is
// left over, and renews its FNV-1a hash, so that the damage reaches the code behind the checksum.
Bytes damage(Bytes bytes, std::string_view edits) {
  const auto at = [&](std::size_t i) -> std::size_t {
    return static_cast<unsigned char>(edits[i]);
  };
  bytes.resize(bytes.size() - seal_bytes);
  for (; edits.size() >= 3; edits.remove_prefix(3)) {
    bytes[(at(0) + 256 * at(1)) % bytes.size()] = static_cast<std::byte>(at(2));
  }
  if (edits.size() == 2) bytes.resize((at(0) + 256 * at(1)) % (bytes.size() + 16));

  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes)
    hash = (hash ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
  for (std::size_t k = 0; k < seal_bytes; ++k)
    bytes.push_back(static_cast<std::byte>(hash >> 8 * k));
  return bytes;
}

// A checkpoint is either refused, which changes nothing, or safe to go on from.
template <class Learner, class Work>
void restore_damaged(Learner learner, std::string_view edits, Work work) {
  work(learner);
  const Bytes before = learner.checkpoint();
  const Bytes damaged = damage(before, edits);
  try {
    static_cast<void>(checkpoint_options(damaged));
  } catch (const Error&) {  // As for every Stepper.
  }
  try {
    learner.restore(damaged);
  } catch (const Error&) {
    expect(damaged != before, "an undamaged checkpoint is accepted");
    expect(learner.checkpoint() == before, "a refused checkpoint changes nothing");
  }
  try {
    work(learner);
  } catch (const Error&) {  // A damaged state may ask for a rate that is refused.
  }
}

Options pick_options(unsigned char choice) {
  const std::array<Optimizer, 4> optimizers = {Auto{}, Sgd{}, Momentum{}, Adam{}};
  Options options{.optimizer = optimizers[choice % 4], .max_epochs = 5, .threads = 1};
  if ((choice & 4) != 0) options.loss = Logistic{};
  if ((choice & 8) != 0) options.l1 = 0.01;
  if (choice % 4 != 0) options.batch_size = (choice & 16) != 0 ? 3 : 1;
  return options;
}

// The migration reads by place, so damage reaches it only from bytes that 0.1 wrote.
void open_damaged_version1(std::size_t choice, std::string_view edits) {
  static const std::array<Bytes, 6> saved = [] {
    const auto read = [](const std::string& kind) {
      return test::read_values(DESCENT_SOURCE_DIR "/tests/train/checkpoints/" + kind + "-1.bin");
    };
    return std::array{read("huber"),   read("derived"), read("auto-float"),
                      read("plateau"), read("stepper"), read("online")};
  }();
  const Bytes damaged = damage(saved[choice % saved.size()], edits);
  try {
    static_cast<void>(checkpoint_options(damaged));
    Online<double> online(2);
    online.restore(damaged);
    static_cast<void>(online.update(std::array{1.0, 2.0}, 3));
  } catch (const Error&) {  // Damaged, or not of an Online.
  }
}

}  // namespace

void try_input(std::string_view bytes) {
  static const std::vector<double> x = {1, 2, 3, 4, 5, 6, 7, 2, 7, 1, 8, 2, 8, 1};
  static const std::vector<double> y = {0, 1, 1, 0, 1, 0, 1};
  if (bytes.empty()) return;
  const Data<double> data{column_major(x, 7, 2), y};
  const auto choice = static_cast<unsigned char>(bytes.front());
  const Options options = pick_options(choice);
  bytes.remove_prefix(1);

  open_damaged_version1(choice, bytes);
  if (choice < 128) {
    restore_damaged(Trainer<double>(data, options), bytes, [](Trainer<double>& trainer) {
      trainer.run_epoch();
      expect(trainer.model().coefficients.size() == 2, "the model keeps its width");
    });
  } else if (choice < 224) {
    restore_damaged(Online<double>(2, options), bytes, [&](Online<double>& online) {
      online.update(data);
      expect(online.model().coefficients.size() == 2, "the model keeps its width");
    });
  } else {
    std::vector<double> parameters = y;
    restore_damaged(Stepper<double>(Adam{}, y.size(), 1), bytes,
                    [&](Stepper<double>& stepper) { stepper.step(parameters, y, 0.1); });
  }
}
