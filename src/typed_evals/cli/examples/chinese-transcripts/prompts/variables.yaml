system_prompt: file://prompts/system.md
first_example: file://shots/library.txt
first_answer: file://shots/library.html
second_example: file://shots/balcony.txt
second_answer: file://shots/balcony.html
