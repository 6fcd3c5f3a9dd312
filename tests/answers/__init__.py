"""Other answers to each chapter's exercises, one module a chapter.

Each row's code runs among the worked notebook's variables, where `right` is the worked answer.

RIGHT:   (exercise, code) earns full marks.
WRONG:   (exercise, code, words) earns nothing, and the message has those words.
PARTIAL: (exercise, code, low, high) earns a share in that range. Optional.
"""
