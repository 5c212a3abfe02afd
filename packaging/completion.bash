# The packages install this file under the name of each program.
eval "$("${BASH_SOURCE[0]##*/}" completion bash)"
