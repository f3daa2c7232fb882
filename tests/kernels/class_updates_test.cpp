#include "kernels/rig.hpp"
#include "solvers/stochastic/rule_traits.hpp"
#include "train/plain_loop.hpp"

namespace descent::test {
namespace {

template <class T>
void check_class_slopes(Rig<T>& rig) {
  for (size_t classes = 2; classes <= 35; ++classes) {
    for (const double size : {1.0, 1000.0}) {
      CAPTURE(classes, size);
      const std::vector<T> margins = normals<T>(rig.random, classes, size);
      const auto label = static_cast<T>(rig.random.below(classes));
      const auto room = rig.padded(margins);
      std::ranges::fill(room.subspan(classes), not_a_number<T>);
      rig.kernels.class_slopes(room.data(), classes, label, T{0.5});

      std::vector<Exact> z(margins.begin(), margins.end());
      const Exact top = std::ranges::max(z);
      for (Exact& margin : z) margin -= top;
      z = slopes_of(Softmax{classes}, z, label);
      z.resize(detail::round_up(classes, rig.kernels.lanes));
      for (Exact& slope : z) slope /= 2;
      require_close(room.first(z.size()), z, 4 * epsilon<T>);
      rig.finish();
    }
  }
}
KERNEL_TEST("class_slopes, at extreme margins too", check_class_slopes)

template <class T>
void check_class_entries(Rig<T>& rig) {
  constexpr size_t columns = 5;
  const std::vector<std::uint32_t> indices{4, 0, 3};
  for (size_t classes = 2; classes <= 35; ++classes) {
    CAPTURE(classes);
    const auto table = rig.draw(columns * classes + rig.kernels.lanes);
    const auto values = rig.draw(indices.size());
    const detail::ClassEntries<T> row{indices.data(), values.data(), indices.size(), classes};
    const auto slopes = rig.padded(normals<T>(rig.random, classes));
    const auto margins = rig.blank(slopes.size());
    std::vector<Exact> sums(classes);
    std::vector<Exact> after(table.begin(), table.end());
    for (size_t at = 0; at < indices.size() * classes; ++at) {
      const size_t place = indices[at / classes] * classes + at % classes;
      sums[at % classes] += Exact{values[at / classes]} * table[place];
      after[place] += Exact{values[at / classes]} * slopes[at % classes];
    }
    rig.kernels.sum_entries(row, table.data(), margins.data());
    rig.kernels.add_entries(row, slopes.data(), table.data());
    require_close(margins.first(classes), sums, 16 * epsilon<T>);
    require_close(table, after, 16 * epsilon<T>);
    rig.finish();
  }
}
KERNEL_TEST("sum_entries and add_entries", check_class_entries)

template <class T>
void check_descend_classes(Rig<T>& rig) {
  constexpr size_t rows = 18;
  for (const size_t classes : {2, 3, 4, 5, 16, 17}) {
    for (const size_t columns : {1, 2, 7, 15, 16, 33}) {
      auto set = full_example<T>(rows, columns, Softmax{classes});
      set.weights.clear();
      const size_t stride = rig.packed_stride(columns + 1, false);
      const auto values = rig.draw(rows * stride, 1e3);  // Padding may be anything finite.
      for (size_t i = 0; i < rows; ++i) {
        for (size_t j = 0; j < columns; ++j) values[i * stride + j] = set.features(i, j);
        values[i * stride + columns] = 1;
        values[i * stride + columns + 1] = set.targets[i];
      }
      for (const size_t batch : {1, 9}) {
        CAPTURE(classes, columns, batch);
        const size_t apart = detail::padded<T>(columns + 1);
        const size_t room = detail::padded<T>(classes) + detail::padded<T>(1);
        const auto theta = rig.padded(std::vector<T>(classes * apart));
        const detail::Step<T> step{T(0.02), 1, 1};
        rig.kernels.descend_classes(
            {values.data(), stride, columns + 1, false, {nullptr, rows, 0}},
            {.loss = {},
             .rule = detail::to_spec<T>(Rule{Sgd{}}),
             .slots = {theta.data(), nullptr, nullptr, nullptr, nullptr, classes * apart},
             .gradient = rig.padded(std::vector<T>(classes * apart)).data(),
             .batch_size = batch,
             .pending = 0,
             .steps = &step,
             .step_stride = 0,
             .classes = {classes, apart, rig.blank(detail::class_rows * room).data(), room}});
        std::vector<Exact> found;
        for (size_t k = 0; k < classes; ++k)
          found.append_range(theta.subspan(k * apart, columns + 1));
        require_close(contrasts(found, classes),
                      plain_loop(set, Sgd{}, plain_options(Sgd{}, Softmax{classes}, batch, 1)),
                      rows * epsilon<T>);
      }
      rig.finish();
    }
  }
}
KERNEL_TEST("descend_classes", check_descend_classes)

}  // namespace
}  // namespace descent::test
