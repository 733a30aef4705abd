#include "glueball/ops/equation.h"

#include "glueball/base/fail.h"
#include "glueball/base/text.h"

namespace glueball::engine {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// What stands for one operand, or for the result.
struct Term {
  std::string letters;
  /// How many letters come before the ellipsis, if there is one.
  std::size_t ellipsis = nowhere;

  /// The labels, with `axes` under the ellipsis.
  std::string labels(std::int64_t axes) const {
    std::string result = letters;
    for (std::int64_t distance = 1; distance <= axes; ++distance) {
      result.insert(ellipsis, 1, static_cast<char>(distance));
    }
    return result;
  }
};

Term parse_term(std::string_view text) {
  Term term;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_letter(text[i])) {
      term.letters += text[i];
    } else if (text.substr(i).starts_with("...") && term.ellipsis == nowhere) {
      term.ellipsis = term.letters.size();
      i += 2;
    } else if (text[i] != ' ') {
      fail("einsum: cannot read '{}' in '{}': a term has only letters and at most one '...'",
           text.substr(i), text);
    }
  }
  return term;
}

// As in NumPy: the ellipsis, and then the letters that occur once, in the order of ASCII.
Term implicit_result(std::string_view letters) {
  Term term = {.ellipsis = 0};
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::count(letters.begin(), letters.end(), letter) == 1) {
      term.letters += letter;
    }
  }
  return term;
}

void check_result(std::string_view text, const Term& result, std::string_view letters) {
  for (const char letter : result.letters) {
    if (!has_label(letters, letter)) {
      fail("einsum: the result of '{}' has the label '{}', which no operand has", text, letter);
    }
    if (result.letters.find(letter) != result.letters.rfind(letter)) {
      fail("einsum: the result of '{}' has the label '{}' more than once", text, letter);
    }
  }
}

}  // namespace

Equation parse_equation(std::string_view text, const Dims& ranks) {
  const std::size_t arrow = text.find("->");
  std::string_view rest = text.substr(0, arrow);
  const std::int64_t terms = 1 + std::count(rest.begin(), rest.end(), ',');
  if (terms != std::ssize(ranks)) {
    fail("einsum: '{}' is for {}, but got {}", text, count_text(terms, "operand"), ranks.size());
  }
  Equation equation;
  std::string letters;
  std::int64_t most_unnamed = 0;
  for (const std::int64_t rank : ranks) {
    const std::string_view piece = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
    const Term term = parse_term(piece);
    const std::int64_t unnamed = rank - std::ssize(term.letters);
    if (unnamed < 0 || (unnamed > 0 && term.ellipsis == nowhere)) {
      fail("einsum: operand {} has rank {}, but its term '{}' names {}", equation.operands.size(),
           rank, piece, term.letters.size());
    }
    equation.operands.push_back(term.labels(unnamed));
    letters += term.letters;
    most_unnamed = std::max(most_unnamed, unnamed);
  }
  const Term result =
      arrow == nowhere ? implicit_result(letters) : parse_term(text.substr(arrow + 2));
  check_result(text, result, letters);
  if (most_unnamed > 0 && result.ellipsis == nowhere) {
    fail("einsum: the result of '{}' needs a '...' for the axes that the operands have there",
         text);
  }
  equation.result = result.labels(most_unnamed);
  return equation;
}

std::string label_text(char label) { return is_letter(label) ? std::string(1, label) : "..."; }

}  // namespace glueball::engine
