/** A service cannot start. The message is for the operator, and is printed without a stack. */
export class StartupError extends Error {
  override readonly name: string = 'StartupError';
}

/** The configuration is invalid, or asks for something that the service cannot honour. */
export class ConfigError extends StartupError {
  override readonly name = 'ConfigError';
}

export class PortInUseError extends StartupError {
  override readonly name = 'PortInUseError';
}
