# frozen_string_literal: true

require "json"
require "tensor_stream_rs"

# A Rack application that classifies pictures of clothing. All threads share its one model.
class App
  KINDS = ["T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"].freeze
  PIXELS = 784
  BadRequest = Class.new(StandardError)

  def initialize(model)
    @model = model
    # A model that does not fit should stop the server from starting, not fail each request.
    classify([[0] * PIXELS])
  end

  def call(env)
    return reply(404, error: "POST to /classify") unless env.values_at("REQUEST_METHOD", "PATH_INFO") == %w[POST /classify]

    reply(200, predictions: classify(images(env["CONTENT_TYPE"], env["rack.input"].read)))
  rescue JSON::ParserError
    reply(400, error: "the body is not JSON")
  rescue BadRequest, TensorStream::ValueError, TensorStream::InvalidArgumentError, TensorStreamRs::LimitError => error
    # The rest of the message is a path on this server.
    reply(400, error: error.message.scrub.sub(/, built at .*/, ""))
  end

  private

  # The model checks the shape and the elements of what it is fed, so nothing here does.
  def images(type, body)
    return JSON.parse(body) unless type == "application/octet-stream"

    TensorStreamRs::Tensor.from_binary(body, shape: [body.bytesize / PIXELS, PIXELS], dtype: :uint8)
  end

  def classify(images)
    @model.predict({images:}).fetch("probabilities").map do |probabilities|
      raise BadRequest, "pixels go from 0 to 255" if probabilities.any?(&:nan?)

      probability, kind = probabilities.zip(KINDS).max_by(&:first)
      {kind:, probability:}
    end
  end

  def reply(status, **body) = [status, {"content-type" => "application/json", "x-worker" => Process.pid.to_s}, [JSON.generate(body)]]
end
