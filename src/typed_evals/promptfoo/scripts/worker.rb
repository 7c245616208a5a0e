# Serves the user's Ruby to worker.py, which describes the protocol.

require "json"

class ScriptServer
  def initialize
    # The pipes are ours alone: what a script prints goes to stderr, and what it reads is empty.
    @requests = $stdin.dup.set_encoding("UTF-8")
    @replies = $stdout.dup.binmode
    $stdout.reopen($stderr)
    $stdin.reopen(File::NULL)
    @functions = {}
    @files = {}
    @loading = Mutex.new
    @writing = Mutex.new
  end

  def serve
    @requests.each_line do |line|
      request = JSON.parse(line, max_nesting: false)
      request["source"] ? Thread.new { answer(request) } : send_reply(id: request["id"])
    end
    exit!(0)
  end

  private

  def answer(request)
    send_reply(id: request["id"], started: true)
    function = @loading.synchronize { @functions[request["key"]] ||= find(request["source"]) }
    reply = { id: request["id"] }
    reply[:result] = function.call(*request["arguments"]) unless request["mode"] == "load"
    reply[:arguments] = request["arguments"] if request["mode"] == "change"
    send_reply(reply)
  rescue Exception => e
    send_reply(id: request["id"], error: "#{e.class}: #{e.message.dup.force_encoding('UTF-8').scrub}")
  end

  def find(source)
    return from_body(source) if source["body"]

    scope = @files[source["path"]] ||= from_file(source["path"])
    *owners, name = source["function"].split(/::|\./)
    owners.reduce(scope) { |owner, constant| owner.const_get(constant) }.method(name)
  end

  def from_body(source)
    scope = Module.new { extend self }
    scope.module_eval("def call(#{source.fetch('parameters', []).join(', ')})\n#{source['body']}\nend", "(inline)", 0)
    scope
  end

  # Each file has a module of its own, since most of them define the same function.
  def from_file(path)
    $LOAD_PATH.unshift(File.dirname(path))
    scope = Module.new { extend self }
    scope.module_eval(File.read(path, encoding: "bom|utf-8"), path)
    scope
  end

  def send_reply(reply)
    line = "\x1e#{JSON.generate(reply, allow_nan: true)}\n"
    @writing.synchronize do
      @replies.write(line)
      @replies.flush
    end
  end
end

# Ctrl-C reaches the whole process group, and the parent wants the calls in flight to finish.
Signal.trap("INT", "IGNORE")
Encoding.default_external = Encoding::UTF_8
ScriptServer.new.serve
