command: fix: the parser
files:
  - a
 - b: "c" d
status: done
