name: web
count: 3
ratio: 0.25
big: 1000000
huge: 12345678901234567890
zero: 0
"off": false
blank: ""
list: [b, a, 2, null, true]
words: [pear, apple, fig]
emptyList: []
emptyMap: {}
image: {repository: nginx, tag: 1.10, pull: {policy: Always}}
ports:
  - {name: http, port: 80}
  - {name: https, port: 443, tls: {secret: web}}
keys: {a10: 1, a2: 2, B: 3, _x: 4, "1": 5, a.b: 6, "": 7, "yes": 8, é: 9}
strings: ["", " a", "a ", "1", "1e3", "0x1F", "0644", "1_000", "true", "y", "null", "~", "a: b", "a #b", "- a", "1:30",
  "2024-01-02", "a\nb", "a\nb\n", "a\n\n", " a\nb", "a \nb", "a\tb", "é😀", "<a&b>", "'", "\"", "*a", "@", "{a}", "=", "<<",
  "\e[0m", "\u00a0", "\u2028", "a\r\nb", ".5", "-", "---", "1.2.3", "+1", ".inf", "0o7", "? a", "%a"]
long: "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
numbers: [0, -1, 1.5, 1e6, 123456789, 1e21, 1e-7, 0.0001, 9007199254740993, -0.0]
