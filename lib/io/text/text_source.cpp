#include <algorithm>
#include <descent/error.hpp>

#include "io/source.hpp"
#include "io/strings.hpp"
#include "io/text/layout.hpp"
#include "io/text/lines.hpp"
#include "io/text/number.hpp"
#include "io/text/tokenizer.hpp"

namespace descent::io {
namespace {

// Turns the text in a block into its cells.
class Parser {
 public:
  Parser(const Plan& plan, char delimiter, std::string_view text, Block& block)
      : block_(block),
        text_(text.data()),
        tokenizer_{delimiter, text.data() + text.size()},
        mark_(plan.mark),
        unquoted_mark_(plan.mark == delimiter ? unknown_mark : plan.mark),
        fields_(block.width),
        numeric_(block.width) {
    for (const Field& field : plan.fields) {
      fields_[field.position] = &field;
      numeric_[field.position] = field.text ? 0 : 1;
    }
  }

  // Parses the records that start in the first `length` bytes. Returns false if the text ends
  // inside one; `block.end` is then its start.
  bool parse(std::size_t length) {
    for (const char* at = text_; at < text_ + length;) {
      const char* first = at;
      if (at == tokenizer_.end || !parse_record(at)) return false;
      if (static_cast<std::size_t>(at - first) > max_line_bytes) return false;
      at = next_line(at, tokenizer_.end);
      block_.end = block_.begin + static_cast<Position>(at - text_);
    }
    return true;
  }

 private:
  // Whether the line holds only delimiters and padding. If so, `at` moves to its end.
  bool skip_blank(const char*& at) {
    const char* next = at;
    std::size_t cells = 0;
    do {
      const Token token = tokenizer_.take(next);
      if (token.broken() || !token.text.empty()) return false;
      ++cells;
    } while (tokenizer_.advance(next));
    at = next;
    ++block_.blank_lines;
    if (cells >= block_.width) block_.empty_rows.push_back(static_cast<std::uint32_t>(block_.rows));
    return true;
  }

  bool parse_record(const char*& at) {
    if (!is_digit(at[*at == '"' ? 1 : 0]) && *at != '-' && skip_blank(at)) return true;
    const std::size_t width = block_.width;
    if (block_.values.size() < (block_.rows + 1) * width) {
      block_.values.resize((block_.rows + 1) * width);
    }
    double* row = &block_.values[block_.rows * width];
    const Tokenizer tokenizer = tokenizer_;  // Local copies stay in registers.
    const char mark = unquoted_mark_;
    const char* next = at;

    for (std::size_t column = 0;;) {
      const char* after = nullptr;
      if (numeric_[column] != 0) {
        if (*next != '"' && *next != ' ') {
          after = parse_finite(next, tokenizer.end, mark, row[column]);
        } else {
          after = wrapped_number(next, row[column]);
        }
      }
      if (after == nullptr || !tokenizer.ends_cell(*after)) {
        after = parse_cell(next, column, row[column]);
        if (after == nullptr) return false;
      }
      next = after;
      const bool more = tokenizer.advance(next);
      if (++column == width) {
        if (more) next = skip_surplus(next);
        break;
      }
      if (!more) throw ragged(column);
    }
    if (next == nullptr) return false;
    block_.starts.push_back(block_.end);
    block_.last_line = {at, next};
    ++block_.rows;
    at = next;
    return true;
  }

  // A number after spaces or in quotes, as parse_finite() reads a bare one.
  const char* wrapped_number(const char* at, double& value) const {
    while (*at == ' ') ++at;
    const bool quoted = *at == '"';
    at = parse_finite(quoted ? at + 1 : at, tokenizer_.end, quoted ? mark_ : unquoted_mark_, value);
    if (at == nullptr || !quoted) return at;
    return *at == '"' ? at + 1 : nullptr;
  }

  // Cells past the last column must be empty. Returns as parse_cell() does.
  const char* skip_surplus(const char* at) const {
    std::size_t cells = block_.width;
    bool filled = false;
    do {
      const Token token = take(at);
      if (token.broken()) return nullptr;
      filled = filled || !token.text.empty();
      ++cells;
    } while (tokenizer_.advance(at));
    if (filled) throw ragged(cells);
    return at;
  }

  // Any cell, at more cost. Returns what ends it, or null if the text ends first.
  const char* parse_cell(const char* at, std::size_t column, double& value) {
    const Token token = take(at);
    if (token.broken()) return nullptr;
    value = 0;
    const Field* field = fields_[column];
    if (field == nullptr) return at;

    std::string_view text = token.text;
    if (!field->text && !text.empty() &&
        parse_finite(text.data(), tokenizer_.end, mark_, value) == text.data() + text.size()) {
      return at;
    }
    if (token.kind == Token::Kind::escaped) text = block_.unescaped.emplace_back(token.unescaped());
    if (field->categorical && !is_missing(text)) {
      value = block_.add_text(*field, block_.rows, CellType::text, text);
      return at;
    }
    CellValue cell = read_cell(text, mark_);
    // Those who write 1.234 for a thousand do not separate cells with commas or spaces.
    if (cell.type == CellType::needs_either && text.contains('.') &&
        (tokenizer_.delimiter == ',' || tokenizer_.delimiter == ' ')) {
      cell.type = CellType::needs_point;
    }
    value = cell.value;
    if (cell.type == CellType::missing) return at;
    if (field->text) {
      value = block_.add_text(*field, block_.rows, cell.type, text);
    } else if (cell.type != CellType::number) {
      block_.irregular_cells.push_back({static_cast<std::uint32_t>(block_.rows),
                                        static_cast<std::uint32_t>(column), cell.type, text});
    }
    return at;
  }

  Token take(const char*& at) const {
    const Token token = tokenizer_.take(at);
    if (token.kind == Token::Kind::trailing) {
      throw BadRecord{block_.end, "text follows the closing quote of " + quote(token.text) +
                                      "; a quote inside a quoted cell must be doubled"};
    }
    return token;
  }

  [[nodiscard]] BadRecord ragged(std::size_t cells) const {
    return {block_.end,
            "the row has " + counted(cells, "cell") + ", but the table has " +
                counted(block_.width, "column") + " separated by " +
                (tokenizer_.delimiter == '\t' ? "tabs" : quote({&tokenizer_.delimiter, 1})) +
                "; correct or remove the line, or give --delimiter or --skip"};
  }

  Block& block_;
  const char* text_;
  Tokenizer tokenizer_;
  char mark_;
  char unquoted_mark_;  // A comma that is also the delimiter is a decimal mark only inside quotes.
  std::vector<const Field*> fields_;  // By column; null for one that is not read.
  std::vector<std::uint8_t> numeric_;
};

class TextSource final : public Source {
 public:
  TextSource(File file, TextLayout layout)
      : Source(std::move(file), std::move(layout.outline)), delimiter_(layout.delimiter) {}

  [[nodiscard]] Position block_length() const override {
    return std::clamp<Position>(128 * width(), text_block_bytes, 16 * text_block_bytes);
  }

  [[nodiscard]] Capacity capacity(Range range, std::size_t threads) const override {
    const std::size_t lines = measure_lines(file(), range, std::nullopt, threads).rows;
    return {std::min<std::size_t>(lines, (range.limit - range.begin) / width() + 1)};
  }

  [[nodiscard]] Position likely_start(Range range) const override {
    return range.begin == outline().body.begin ? range.begin : first_line_start(file(), range);
  }

  void read(Range range, const Plan& plan, bool guess, Block& block) const override try {
    const Position length = range.limit - range.begin;
    // The last record ends some way past the range.
    for (Position slack = 1024 + 32 * width();; slack *= 4) {
      block.clear(width());
      block.begin = block.end = range.begin;
      if (length == 0) return;
      const Position bytes = std::min(length + std::min<Position>(slack, max_line_bytes + 2),
                                      file().size() - range.begin);
      const bool to_end = range.begin + bytes == file().size();
      if (Parser(plan, delimiter_, load(bytes, to_end, block), block).parse(length)) break;

      if (guess && (to_end || slack > block_length())) throw BadRecord{};
      if (range.begin + bytes - block.end > max_line_bytes + 1 || slack > max_line_bytes) {
        throw line_too_long(file(), block.end);
      }
      if (to_end) throw BadRecord{block.end, "a quote is never closed; is the file cut short?"};
    }
    block.end = std::min(block.end, file().size());
  } catch (const BadRecord& bad) {
    throw Error(guess ? bad.cause : describe(bad.position) + ": " + bad.cause);
  }

  [[nodiscard]] std::string describe(Position position) const override {
    return describe_line(file(), position);
  }

 private:
  [[nodiscard]] std::size_t width() const { return outline().header.names.size(); }

  // The whole lines among `bytes` bytes from the start of the block.
  std::string_view load(std::size_t bytes, bool to_end, Block& block) const {
    block.bytes.resize(std::max(block.bytes.size(), bytes + 1));
    file().read(block.begin, block.bytes.data(), bytes);
    block.bytes[bytes] = '\n';
    std::string_view text(block.bytes.data(), bytes + (to_end ? 1 : 0));
    if (text.ends_with('\r')) text.remove_suffix(1);  // It may be half a line end.
    return whole_lines(text);
  }

  char delimiter_;
};

}  // namespace

std::unique_ptr<Source> open_text(File file, Position start, const Format& format,
                                  const Schema* expected) {
  TextLayout layout = detect_layout(file, start, format, expected);
  return std::make_unique<TextSource>(std::move(file), std::move(layout));
}

}  // namespace descent::io
