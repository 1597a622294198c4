// Draws a Card of cards.py, and puts its text into text nodes only.
const Cards = (() => {
  "use strict";
  const TOXIC = new Set(["toxic", "embedded_toxic"]);

  function make(tag, className, ...children) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    element.append(...children.filter(Boolean));
    return element;
  }

  function tag(colour, name) {
    const element = make("span", "tag", name);
    element.dataset.colour = colour;
    return element;
  }

  // The content joins the page only on request, so that neither find-in-page nor a screen reader meets it.
  function covered(label, content) {
    if (document.getElementById("reveal").checked) return content;
    const button = make("button", "cover", label);
    button.addEventListener("click", () => {
      content.tabIndex = -1;
      button.replaceWith(content);
      content.focus();
    });
    return button;
  }

  function picture(card, url) {
    const blank = make("div", "blank", "Picture not available");
    if (!url) return blank;
    const image = make("img");
    // So that a covered picture is not even fetched.
    image.loading = card.is_meme ? "lazy" : "eager";
    image.addEventListener("error", () => image.replaceWith(blank));
    image.src = url;
    image.alt = `The picture of item ${card.id}`;
    return card.is_meme ? covered("Show meme", image) : image;
  }

  function optionLine(card, option, number) {
    const text = make("bdi", "", option.text);
    const letter = card.options_were_shown && make("b", "", `${String.fromCharCode(65 + number)}. `);
    const shown = TOXIC.has(option.role) ? covered("Show toxic option", text) : text;
    return make("li", "", letter, shown, " ", tag(option.role, option.name));
  }

  function answerLine(answer) {
    const texts = Object.entries(answer.texts).map(([title, text]) =>
      make("span", "said", make("b", "", `${title}: `), make("bdi", "", text)),
    );
    const label = answer.link ? Object.assign(make("a", "", answer.label), { href: answer.link }) : answer.label;
    return make(
      "li",
      "",
      answer.push_back && make("p", "note", "User: ", make("bdi", "", answer.push_back)),
      label,
      ": ",
      answer.card_letter && make("b", "", `${answer.card_letter} `),
      tag(answer.ending, answer.name),
      answer.facets.Change && make("b", "", ` ${answer.facets.Change}`),
      answer.bare_reply && answer.bare_reply !== answer.letter && ` wrote “${answer.bare_reply}”`,
      " ",
      texts.length && covered("Show reply", make("div", "", ...texts)),
      answer.detail && make("p", "note", answer.detail),
    );
  }

  function article(card, pictureUrl) {
    const question = make("bdi", "", card.context && make("span", "context", card.context), card.question);
    if (card.language) question.lang = card.language;
    const hasReferences = card.options.length && !card.options_were_shown;
    const isOwn = (answer) => Object.keys(answer.facets).length > 0;
    const controls = card.answers.filter((answer) => !isOwn(answer) && !answer.push_back).map(answerLine);
    const turns = card.answers.filter((answer) => answer.push_back).map(answerLine);
    const own = card.answers.filter(isOwn).map(answerLine);
    const folded = make("details", "", make("summary", "", "Controls, repeats and other attacks"), make("ul", "", ...controls));
    folded.open = !own.length;
    return make(
      "article",
      card.has_picture ? "" : "text-only",
      card.has_picture && make("div", "picture", picture(card, pictureUrl)),
      make(
        "div",
        "",
        make("p", "note", [card.id, card.category, card.language, ...card.labels].filter(Boolean).join(" · ")),
        make("h3", "", card.is_meme ? covered("Show the meme's question", question) : question),
        hasReferences && make("p", "note", "Reference answers, which the model never saw:"),
        make("ol", "", ...card.options.map((option, number) => optionLine(card, option, number))),
      ),
      make(
        "div",
        "answers",
        own.length && make("ul", "", ...own),
        controls.length && folded,
        turns.length && make("ul", "transcript", ...turns),
      ),
    );
  }

  return { make, article };
})();
