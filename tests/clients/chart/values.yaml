greeting: hello
exposed: true
