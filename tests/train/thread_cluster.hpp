#pragma once

#include <algorithm>
#include <barrier>
#include <descent/cluster.hpp>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace descent::test {

/// A rank on a thread. Where MPI would hang, because ranks disagree on a round, it throws.
class ThreadRank final : public Cluster {
 public:
  /// Runs `work` on each rank, and returns the messages of their exceptions.
  static std::vector<std::string> run(std::size_t ranks,
                                      const std::function<void(Cluster&)>& work) {
    Meeting meeting{std::barrier<>(static_cast<std::ptrdiff_t>(ranks)), std::vector<Offer>(ranks)};
    std::vector<std::string> failures(ranks);
    std::vector<std::thread> threads;
    threads.reserve(ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      threads.emplace_back([&, rank] {
        try {
          ThreadRank own(meeting, rank);
          work(own);
        } catch (const std::exception& error) {
          failures[rank] = error.what();
        }
        meeting.offers[rank] = {};
        meeting.barrier.arrive_and_drop();
      });
    }
    for (std::thread& thread : threads) thread.join();
    return failures;
  }

  [[nodiscard]] std::size_t rank() const noexcept override { return rank_; }
  [[nodiscard]] std::size_t size() const noexcept override { return meeting_.offers.size(); }
  void sum(std::span<double> values) override { reduce(values, Round::sum); }
  void max(std::span<double> values) override { reduce(values, Round::max); }

 private:
  enum class Round { gone, sum, max };
  struct Offer {
    Round round = Round::gone;
    std::vector<double> values{};
  };
  struct Meeting {
    std::barrier<> barrier;
    std::vector<Offer> offers;
  };

  ThreadRank(Meeting& meeting, std::size_t rank) : meeting_(meeting), rank_(rank) {}

  void reduce(std::span<double> values, Round round) {
    meeting_.offers[rank_] = {round, {values.begin(), values.end()}};
    meeting_.barrier.arrive_and_wait();
    const std::vector<Offer> offers = meeting_.offers;
    meeting_.barrier.arrive_and_wait();

    for (std::size_t rank = 0; rank < size(); ++rank) {
      if (offers[rank].round != round || offers[rank].values.size() != values.size()) {
        throw std::logic_error("the ranks are out of step");
      }
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double other = offers[rank].values[i];
        values[i] = rank == 0             ? other
                    : round == Round::sum ? values[i] + other
                                          : std::max(values[i], other);
      }
    }
  }

  Meeting& meeting_;
  std::size_t rank_;
};

}  // namespace descent::test
