// Stops training after three epochs, and continues from a checkpoint to the same bits as a run that
// never stopped.

#include <cstddef>
#include <descent/descent.hpp>
#include <iostream>
#include <vector>

int main() {
  const auto problem = descent::make_regression<double>({.rows = 2000, .features = 10});
  const descent::Data<double> data = problem.data();
  const descent::Options options{.optimizer = descent::Adam{}, .max_epochs = 10, .tolerance = 0};

  // The bytes hold the whole state. Keep them in a file, a database or a message.
  std::vector<std::byte> saved;
  {
    descent::Trainer<double> trainer(data, options);
    for (int epoch = 0; epoch < 3; ++epoch) trainer.run_epoch();
    saved = trainer.checkpoint();
  }

  // Later, perhaps in another process. The options come back out of the checkpoint.
  descent::Trainer<double> trainer(data, descent::checkpoint_options(saved));
  trainer.restore(saved);
  const auto resumed = trainer.run();

  const auto straight = descent::fit(data, options);
  const bool same = resumed.model.coefficients == straight.model.coefficients &&
                    resumed.model.intercept == straight.model.intercept;
  std::cout << saved.size() << " bytes; after " << resumed.epochs << " epochs the models "
            << (same ? "are the same" : "differ") << '\n';

  // Damage is found, not trained on.
  saved[saved.size() / 2] ^= std::byte{1};
  try {
    trainer.restore(saved);
  } catch (const descent::Error& error) {
    std::cout << "with one bit flipped: " << error.what() << '\n';
    return same ? 0 : 1;
  }
  return 1;
}
