//! A LaTeX document that inputs every table.

use super::answer::Answer;
use super::document::{Content, Section};
use crate::report::{Format, latex_text};

pub(super) const PREAMBLE: &str = r"\documentclass{article}
\usepackage{booktabs}
\usepackage{graphicx}
\usepackage[margin=2cm]{geometry}
% Inputs a table, and shrinks it if it is wider or taller than the page.
\newcommand{\fitted}[1]{%
  \resizebox*{!}{\ifdim\totalheight>0.8\textheight 0.8\textheight\else\totalheight\fi}{%
    \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\input{#1}}}}
\begin{document}
";

pub(super) fn document(answer: &Answer, sections: &[Section]) -> String {
    let mut text = PREAMBLE.to_owned();
    for (paragraph, table) in answer {
        text += &(latex_text(paragraph).replace("--", "-{}-") + "\n\n");
        if let Some(table) = table.as_ref().map(|table| table.render(Format::Latex)) {
            text += &format!(
                "\\medskip\\noindent\\resizebox{{\\linewidth}}{{!}}{{%\n{table}}}\\medskip\n\n"
            );
        }
    }
    for section in sections {
        text += &format!("\n\\section{{{}}}\n", latex_text(section.title));
        text.extend(section.paragraphs.iter().map(|paragraph| latex_text(paragraph) + "\n\n"));
        for exhibit in section.shown() {
            let Content::Table(shown) = &exhibit.content else { continue };
            let caption = latex_text(shown.title.as_deref().unwrap_or(exhibit.name));
            let (name, notes) = (exhibit.name, latex_text(&shown.notes.join(" ")));
            text += &format!(
                "\\begin{{table}}[!htbp]\n\\caption{{{caption}}}\\label{{tab:{name}}}\n\\medskip\n\
                 {{\\centering\\fitted{{tables/{name}}}\\par}}\n\\medskip\n\
                 {{\\footnotesize {notes}\\par}}\n\\end{{table}}\n"
            );
        }
        text += "\\clearpage\n";
    }
    text + "\\end{document}\n"
}
