#include <algorithm>
#include <cmath>
#include <descent/error.hpp>
#include <limits>
#include <utility>

#include "io/libsvm/libsvm.hpp"
#include "io/strings.hpp"
#include "io/text/lines.hpp"
#include "io/text/number.hpp"
#include "io/text/tokenizer.hpp"

namespace descent::io {
namespace {

constexpr bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }
constexpr bool ends_row(char byte) { return is_line_end(byte) || byte == '#'; }
constexpr bool ends_word(char byte) { return is_blank(byte) || ends_row(byte); }

const char* skip_blanks(const char* at) {
  while (is_blank(*at)) ++at;
  return at;
}

// Turns whole lines into a block's labels and pairs.
class PairParser {
 public:
  PairParser(std::string_view text, bool single_precision, Block& block)
      : block_(block),
        text_(text.data()),
        end_(text.data() + text.size()),
        largest_(single_precision ? std::numeric_limits<float>::max() : HUGE_VAL) {}

  void parse() {
    block_.values.clear();
    for (const char* line = text_; line != end_;) {
      position_ = block_.begin + static_cast<Position>(line - text_);
      const char* at = skip_blanks(line);
      if (is_line_end(*at)) ++block_.blank_lines;
      if (!ends_row(*at)) at = parse_row(at);
      line = next_line(std::find_if(at, end_, is_line_end), end_);
    }
  }

 private:
  // Flattened, since the call to fast_float costs a good part of a short number.
  [[gnu::flatten]] const char* parse_row(const char* label) {
    const char* at = parse_number(label, block_.values.emplace_back());
    if (at == nullptr) {
      throw bad(label, "is not a label; a line of LIBSVM is a number, then index:value pairs");
    }
    Pairs& pairs = block_.pairs;
    bool rising = true;
    std::int64_t previous = -1;
    for (at = skip_blanks(at); !ends_row(*at); at = skip_blanks(at)) {
      const char* pair = at;
      std::int64_t index = 0;
      while (is_digit(*at) && std::cmp_less_equal(index, max_index))
        index = 10 * index + *at++ - '0';
      if (std::cmp_greater(index, max_index)) {
        throw bad(pair, "has an index past the limit of " + std::to_string(max_index));
      }
      if (at == pair || *at != ':') {
        at = skip_query(pair);
        continue;
      }
      double value = 0;
      at = parse_number(at + 1, value);
      if (at == nullptr) throw bad(pair, "has a value that is not a finite number");
      if (std::abs(value) > largest_) throw bad(pair, "has a value too large for --float32");
      pairs.indices.push_back(static_cast<std::uint32_t>(index));
      pairs.values.push_back(value);
      rising &= index > std::exchange(previous, index);
    }
    if (!rising) require_distinct(std::span(pairs.indices).subspan(pairs.offsets.back()));
    pairs.offsets.push_back(pairs.indices.size());
    block_.starts.push_back(position_);
    ++block_.rows;
    return at;
  }

  // A finite number that ends its word. Returns what follows it, or null.
  const char* parse_number(const char* at, double& value) const {
    if (*at == '1' && ends_word(at[1])) {  // All that many files hold.
      value = 1;
      return at + 1;
    }
    if (*at == '+' && at[1] != '-') ++at;
    at = parse_finite(at, end_, '.', value);
    return at != nullptr && ends_word(*at) ? at : nullptr;
  }

  // A ranking file's qid is no feature.
  [[nodiscard]] const char* skip_query(const char* at) const {
    const std::string_view word = word_at(at);
    if (!word.starts_with("qid:")) throw bad(at, "is not a pair such as 3:0.5");
    return at + word.size();
  }

  [[gnu::noinline]] void require_distinct(std::span<const std::uint32_t> indices) {
    sorted_.assign(indices.begin(), indices.end());
    std::ranges::sort(sorted_);
    if (const auto twice = std::ranges::adjacent_find(sorted_); twice != sorted_.end()) {
      throw BadRecord{position_, "index " + std::to_string(*twice) + " is repeated"};
    }
  }

  [[nodiscard]] std::string_view word_at(const char* at) const {
    return {at, std::find_if(at, end_, ends_word)};
  }

  [[nodiscard, gnu::noinline]] BadRecord bad(const char* word, const std::string& fault) const {
    return {position_, quote(word_at(word)) + ' ' + fault};
  }

  Block& block_;
  const char* text_;
  const char* end_;
  double largest_;
  Position position_ = 0;  // Of the current line.
  std::vector<std::uint32_t> sorted_;
};

class LibsvmSource final : public Source {
 public:
  LibsvmSource(File file, Outline outline) : Source(std::move(file), std::move(outline)) {}

  [[nodiscard]] Position block_length() const override { return text_block_bytes; }

  [[nodiscard]] Capacity capacity(Range range, std::size_t threads) const override {
    return measure_lines(file(), {range.begin, end_of(range)}, ':', threads);
  }

  [[nodiscard]] Position likely_start(Range range) const override {
    return range.begin == outline().body.begin ? range.begin : first_line_start(file(), range);
  }

  void read(Range range, const Plan& plan, bool guess, Block& block) const override try {
    block.clear(1);
    block.begin = range.begin;
    block.end = end_of(range);
    const std::size_t length = block.end - block.begin;
    block.bytes.resize(std::max(block.bytes.size(), length + 1));
    file().read(block.begin, block.bytes.data(), length);
    block.bytes[length] = '\n';
    const bool unended = length > 0 && !is_line_end(block.bytes[length - 1]);
    const std::string_view text(block.bytes.data(), length + (unended ? 1 : 0));
    if (length > max_line_bytes) {  // Only the last line can be that long.
      const std::size_t last = whole_lines(text.substr(0, range.limit - range.begin - 1)).size();
      if (length - last > max_line_bytes) throw line_too_long(file(), block.begin + last);
    }
    PairParser(text, plan.single_precision, block).parse();
  } catch (const BadRecord& bad) {
    throw Error(guess ? bad.cause : describe(bad.position) + ": " + bad.cause);
  }

  [[nodiscard]] std::string describe(Position position) const override {
    return describe_line(file(), position);
  }

 private:
  // Where the range's last line ends, or a place that shows that it is too long.
  [[nodiscard]] Position end_of(Range range) const {
    if (range.begin == range.limit) return range.limit;
    return first_line_start(file(),
                            {range.limit, std::min(file().size(), range.limit + max_line_bytes)});
  }
};

}  // namespace

std::unique_ptr<Source> open_libsvm(File file, Position start, std::size_t title_lines) {
  Header header{.names = {Schema::of_pairs({}).target.name}, .named = true, .pairs = true};
  Outline outline{std::move(header), {start, file.size()}, title_lines};
  return std::make_unique<LibsvmSource>(std::move(file), std::move(outline));
}

}  // namespace descent::io
