# A diamond: `count` and `longest` run side by side after `split`, and `report` needs both.
# Change `agent: shell` to `agent: claude`, and the instructions can be plain English.
plan_id: demo
title: Word statistics
defaults:
  agent: shell
tasks:
  - id: split
    title: Split a text into words
    instructions: |
      mkdir -p bin
      cat > bin/words <<'SCRIPT'
      tr -cs 'A-Za-z' '\n' < "$1" | tr 'A-Z' 'a-z' | grep .
      SCRIPT
    verify: ["sh bin/words story.txt | grep -qx gardener"]

  - id: count
    title: Find the commonest words
    depends_on: [split]
    scope: [bin/commonest]
    instructions: |
      cat > bin/commonest <<'SCRIPT'
      sh bin/words "$1" | sort | uniq -c | sort -k1,1nr -k2 | head -n 3 | while read -r n word; do echo "- $word ($n times)"; done
      SCRIPT
    verify: ["sh bin/commonest story.txt | grep -q '^- the '"]

  - id: longest
    title: Find the longest words
    depends_on: [split]
    scope: [bin/longest]
    instructions: |
      # An agent reads the reason for a rejection in its prompt. A script finds it in a variable.
      case $BLOOM_FEEDBACK in *five*) count=5 ;; *) count=3 ;; esac
      echo "count=$count" > bin/longest
      cat >> bin/longest <<'SCRIPT'
      sh bin/words "$1" | sort -u | while read -r word; do echo "${#word} $word"; done | sort -k1,1nr -k2 | head -n $count | sed 's/^[0-9]*/-/'
      SCRIPT
    verify: ["sh bin/longest story.txt | grep -q gardener"]

  - id: report
    title: Write the report
    depends_on: [count, longest]
    instructions: |
      {
        printf '# story.txt\n\nThe commonest words:\n\n'
        sh bin/commonest story.txt
        printf '\nThe longest words:\n\n'
        sh bin/longest story.txt
      } > REPORT.md
      git add REPORT.md
      git commit -q --no-verify --no-gpg-sign -m "Report on the story's words"
